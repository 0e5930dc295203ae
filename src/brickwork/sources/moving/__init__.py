"""Moving pictures: clips, cameras and watched folders."""
