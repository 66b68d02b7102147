//! Messages, ZMTP framing, TLS and delivery.
