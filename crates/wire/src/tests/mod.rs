mod channel;
mod fuzz;
