"""The task's pictures: the built-in ones and a lab's own."""
