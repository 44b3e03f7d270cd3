"""What the ultrasound viewer asks of the server: corrections, earlier results and further pictures."""
