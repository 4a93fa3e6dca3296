"""`train lora`: fine-tuning with PEFT, in 4 bits on CUDA."""
