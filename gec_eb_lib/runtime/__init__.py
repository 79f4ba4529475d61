"""What every layer needs of the machine: files, hardware, processes and progress."""
