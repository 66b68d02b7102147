//! Service managers.
