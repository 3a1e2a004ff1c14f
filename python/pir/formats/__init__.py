"""Reading and writing models: Paddle's two formats, and MLIR with safetensors."""
