//! What the host is: hardware, operating system, network.
