"""ResNet-50 on H&E tiles and a random forest on clinical findings, fused by Dempster's rule."""
