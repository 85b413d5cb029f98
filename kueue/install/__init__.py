"""What installs the controller in a cluster."""
