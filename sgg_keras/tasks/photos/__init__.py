"""The task behind the pretrained `photos`."""
