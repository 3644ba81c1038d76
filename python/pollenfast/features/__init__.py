"""Patch features of images, from pretrained torchvision networks."""
