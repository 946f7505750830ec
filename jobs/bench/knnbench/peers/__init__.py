"""The jobs as the peers do them. Each module runs as a process of its own."""
