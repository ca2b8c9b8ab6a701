//! Holds the README, so that its example runs as a test.
#![doc = include_str!("../../README.md")]
