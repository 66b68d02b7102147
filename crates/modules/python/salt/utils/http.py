"""HTTP requests, made by brine."""

from brine_helper.functions import through_brine

query = through_brine("modules", "http.query", "call_built_in")
