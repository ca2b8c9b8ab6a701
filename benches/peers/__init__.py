"""Times mest beside its peers. `cargo xtask compare` sets up the environment and runs it."""
