"""Line diffs, patches and merges."""
