"""Images, boxes and video frames become pixels."""
