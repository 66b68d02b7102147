//! Run jobs on a brine master and listen to its events.
