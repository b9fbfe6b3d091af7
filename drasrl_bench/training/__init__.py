"""The harness's side of training: labelling, shaping, cloning, checkpoints and saved models."""
