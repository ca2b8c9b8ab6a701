//! `cargo xtask benchmarks`: the detector beside its peers, on real tables with labels, and scans.

use anyhow::{Result, ensure};

use crate::generated::publish_section;
use crate::peers::Peers;

pub fn run() -> Result<()> {
    let is_named = std::env::var_os("MEST_TEST_DATA").is_some();
    ensure!(
        is_named,
        "MEST_TEST_DATA must name a folder of public data, with ADBench's tables in benchmarks/"
    );
    let peers = Peers::install_package()?;
    for (page, section) in [("real-data.md", "benchmarks"), ("detection.md", "scenes")] {
        let text = peers.run(section)?;
        println!("{text}");
        publish_section(page, section, &text)?;
    }
    Ok(())
}
