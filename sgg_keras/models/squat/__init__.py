"""SQUAT (Jung et al., CVPR 2023) and its layers."""
