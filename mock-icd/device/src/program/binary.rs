//! A program's binary: its preprocessed sources, so it works in a dry run and on any backing driver.
//!
//! Applications keep binaries only as a cache, and build again when one is refused. So a change of
//! layout needs only a new [`MAGIC`].

use std::sync::Arc;

use cltape_api::cl;
use serde::{Deserialize, Serialize};

use super::module::Module;
use super::options::Dialect;
use super::piece::Piece;
use crate::machine::Device;

const MAGIC: &[u8] = b"cltape emulated binary 1\n";

#[derive(Serialize, Deserialize)]
struct Binary {
    device: String,
    kind: u32,
    pieces: Vec<(Dialect, Vec<u8>)>,
}

/// Another device or driver would have preprocessed the source differently.
fn identity(device: &Device) -> String {
    let queries = [cl::CL_DEVICE_NAME, cl::CL_DEVICE_VERSION, cl::CL_DRIVER_VERSION];
    queries.map(|query| device.info.text(query)).join("\n")
}

pub(super) fn write(module: &Module, device: &Device) -> Vec<u8> {
    let pieces = module.pieces.iter().map(|piece| (piece.dialect.clone(), piece.unit.text.clone()));
    let binary = Binary { device: identity(device), kind: module.kind, pieces: pieces.collect() };
    postcard::to_extend(&binary, MAGIC.to_vec()).expect("a vector takes any bytes")
}

pub(super) fn read(bytes: &[u8], device: &Device) -> Option<Module> {
    let binary: Binary = postcard::from_bytes(bytes.strip_prefix(MAGIC)?).ok()?;
    let pieces = binary.pieces.into_iter();
    let pieces =
        pieces.map(|(dialect, text)| Piece::from_binary(text, dialect, device).map(Arc::new));
    let pieces = pieces.collect::<Option<_>>().filter(|_| binary.device == identity(device))?;
    Some(Module { kind: binary.kind, pieces, built: None })
}
