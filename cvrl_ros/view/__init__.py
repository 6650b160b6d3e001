"""The live view: one page, served by a process of its own, that shows a run, a training or a bag."""
