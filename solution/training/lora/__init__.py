"""`train lora`: fine-tuning with PEFT, in 4 bits on CUDA and 8 on a CPU."""
