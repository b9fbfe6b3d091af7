"""`export`: a policy and a reward as ONNX."""
