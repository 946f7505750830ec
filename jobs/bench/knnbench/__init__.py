"""Times knnpipe beside its peers and checks the answers. Start it with jobs/bench/run."""
