"""Writes a program from existing objects: finds them, cleans them, takes out their secrets and prints them as code."""
