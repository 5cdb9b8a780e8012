"""TapRig's speed targets, each measured beside its floor in the same run."""
