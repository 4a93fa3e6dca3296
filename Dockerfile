# CUDA's libraries come in the wheels of requirements.txt, so the host supplies only its driver.
FROM nvidia/cuda:13.0.1-base-ubuntu22.04 AS cuda
FROM python:3.11.13-slim-bookworm

# For a host whose driver is older than CUDA 13. They are kept off the search path until needed.
COPY --from=cuda /usr/local/cuda-13.0/compat /usr/local/cuda-13.0/compat

ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PYTHONUNBUFFERED=1

# Triton, vLLM's attention on a T4, compiles a small C launcher at run time.
COPY apt.txt /tmp/apt.txt
RUN apt-get update \
    && xargs -a /tmp/apt.txt apt-get install -y --no-install-recommends \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1001 aicrowd

COPY requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir -r /tmp/requirements.txt

USER 1001
WORKDIR /home/aicrowd
COPY --chown=1001:1001 . .

ENV HF_HUB_OFFLINE=1 VLLM_NO_USAGE_STATS=1
CMD ["python", "run.py", "doctor"]
