"""The inputs on which the misread checks are measured."""
