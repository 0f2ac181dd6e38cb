//! The transfers that the page shows, with their bytes, and their partners in another capture.

use std::collections::VecDeque;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use cltape_format::Blob;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::contents::{Contents, Payload};
use crate::recording::Recording;

const MOST_TRANSFERS: usize = 400;
/// The bytes of all transfers together, before they are compressed.
const MOST_BYTES: u64 = 96 << 20;

type Side<'a> = (&'a Recording, &'a Contents);

/// For each of `own`, the transfer of `other` that is as many along among those of its entry point,
/// direction and size.
fn partners<'a>(own: &[Payload], other: &'a [Payload]) -> Vec<Option<&'a Payload>> {
    let key = |payload: &Payload| (payload.entry, payload.direction, payload.blob.length);
    let mut waiting = FxHashMap::<_, VecDeque<_>>::default();
    other.iter().for_each(|payload| waiting.entry(key(payload)).or_default().push_back(payload));
    own.iter().map(|payload| waiting.get_mut(&key(payload))?.pop_front()).collect()
}

pub(super) fn describe(
    own: Side<'_>,
    other: Option<Side<'_>>,
    left_out: &mut Vec<String>,
) -> Result<Json> {
    let payloads = &own.1.payloads;
    let partners = partners(payloads, other.map_or(&[], |other| &other.1.payloads));
    let differs = |at: usize| partners[at].is_some_and(|partner| partner.blob != payloads[at].blob);
    // Those that differ get room first, and then those nearest to either end of the run.
    let mut chosen = Vec::from_iter(0..payloads.len());
    chosen.sort_by_key(|&at| {
        (!differs(at), if differs(at) { at } else { at.min(payloads.len() - 1 - at) })
    });
    chosen.truncate(MOST_TRANSFERS);

    let (mut blobs, mut room, mut missing) = (Vec::new(), MOST_BYTES, 0);
    let mut positions = FxHashMap::<Blob, usize>::default();
    let mut store = |recording: &Recording, blob: Blob| -> Result<Option<usize>> {
        if !positions.contains_key(&blob)
            && blob.length <= room
            && !recording.data.capture.withholds(blob)
        {
            let packed = miniz_oxide::deflate::compress_to_vec_zlib(&recording.data.read(blob)?, 1);
            positions.insert(blob, blobs.len());
            blobs.push(BASE64_STANDARD.encode(packed));
            room -= blob.length;
        }
        missing += usize::from(!positions.contains_key(&blob));
        Ok(positions.get(&blob).copied())
    };
    let mut transfers = Vec::new();
    for at in chosen {
        let payload @ Payload { number, entry, direction, object, blob, pixels, argument, .. } =
            &payloads[at];
        let mut transfer = json!({
            "call": number, "entry": entry.row().symbol(), "direction": direction, "size": blob.length,
            "object": if object.is_null() { "memory".into() } else { object.to_string() },
            "argument": argument.as_ref().map(|argument| argument.to_string()),
            "type": payload.element().name(), "blob": store(own.0, *blob)?, "differs": differs(at),
            "image": pixels.map(|it| json!({"width": it.size[0], "origin": it.origin, "bytes": it.bytes, "order": it.channels()})),
        });
        if let Some((partner, other)) = partners[at].zip(other) {
            transfer["other"] =
                json!({"call": partner.number, "blob": store(other.0, partner.blob)?});
        }
        transfers.push((at, transfer));
    }
    transfers.sort_by_key(|(at, _)| *at);

    let (count, differing) =
        (payloads.len(), (0..payloads.len()).filter(|&at| differs(at)).count());
    let alone =
        other.map_or(0, |it| count + it.1.payloads.len() - 2 * partners.iter().flatten().count());
    if count > MOST_TRANSFERS {
        left_out.push(format!(
            "Of {count} transfers, {MOST_TRANSFERS} are listed; `cltape extract` writes all."
        ));
    }
    if missing > 0 {
        left_out.push(format!(
            "The data of {missing} transfers is redacted, or beyond the page's {} MiB.",
            MOST_BYTES >> 20
        ));
    }
    if alone > 0 {
        left_out.push(format!(
            "{alone} transfers have no partner in the other capture, and are not compared."
        ));
    }
    let transfers = Vec::from_iter(transfers.into_iter().map(|(_, transfer)| transfer));
    Ok(json!({"transfers": transfers, "blobs": blobs, "count": count, "differing": differing}))
}
