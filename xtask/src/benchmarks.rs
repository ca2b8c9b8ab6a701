//! `cargo xtask benchmarks`: the detector beside its peers, on real tables with labels.

use anyhow::{Result, ensure};

use crate::generated::publish_section;
use crate::peers::Peers;

pub fn run() -> Result<()> {
    let is_named = std::env::var_os("MEST_TEST_DATA").is_some();
    ensure!(is_named, "MEST_TEST_DATA must name a folder with ADBench's tables in benchmarks/");
    let text = Peers::install_package()?.run("benchmarks")?;
    println!("{text}");
    publish_section("real-data.md", "benchmarks", &text)
}
