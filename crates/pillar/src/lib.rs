//! Pillar top files, includes, merging and sealing.
