//! Correct kernels lose a barrier, a bounds test or an initialisation. `cltape check` must find
//! every such mutant that Oclgrind finds.

use crate::harness::{App, Scene};

/// Each piece between « and » is left out in one mutant.
const KERNELS: [&str; 5] = [
    // A reduction
    "local int s[32];
     int sum« = 0»;
     «if (g < count)» sum += in[g];
     s[l] = sum;
     for (int step = 16; step; step /= 2) {
         «barrier(CLK_LOCAL_MEM_FENCE);»
         if (l < step) s[l] += s[l + step];
     }
     if (l == 0) out[get_group_id(0)] = s[0];",
    // A scan
    "local int s[32];
     s[l] = g < count ? in[g] : 0;
     for (int step = 1; step < 32; step *= 2) {
         «barrier(CLK_LOCAL_MEM_FENCE);»
         int before = 0;
         «if (l >= step)» before = s[l - step];
         «barrier(CLK_LOCAL_MEM_FENCE);»
         s[l] += before;
     }
     «if (g < count)» out[g] = s[l];",
    // A histogram
    "local int bins[8];
     «if (l < 8) bins[l] = 0;»
     «barrier(CLK_LOCAL_MEM_FENCE);»
     if (g < count) atomic_inc(&bins[in[g] % 8]);
     «barrier(CLK_LOCAL_MEM_FENCE);»
     «if (l < 8)» atomic_add(&out[l], bins[l]);",
    // A filter of bytes, with a halo
    "local uchar tile[34];
     int window[3];
     tile[l + 1] = g < count ? in[g] : 0;
     «if (l == 0) tile[0] = tile[33] = 0;»
     «barrier(CLK_LOCAL_MEM_FENCE);»
     «window[0] = tile[l];»
     for (int i = 1; i < 3; i++) window[i] = tile[l + i];
     if (g < count) out[g] = window[0] + 2 * window[1] + window[2];",
    // A swap through global memory
    "if (g < count) out[g] = in[g];
     «barrier(CLK_GLOBAL_MEM_FENCE);»
     int other = 0;
     «if (g < count)» other = out[g ^ 1];
     «barrier(CLK_GLOBAL_MEM_FENCE);»
     if (g < count) out[g] = other;",
];

/// The kernel without one piece, or whole.
fn source(body: &str, left_out: Option<usize>) -> String {
    let parts = body.split(['«', '»']).enumerate();
    let kept = parts.filter(|&(at, _)| Some(at) != left_out.map(|piece| 2 * piece + 1));
    format!(
        "kernel void k(global const int *in, global int *out, int count) {{
            int g = get_global_id(0), l = get_local_id(0);
            {}
        }}",
        kept.map(|(_, part)| part).collect::<String>()
    )
}

#[test]
fn check_finds_every_mutant_that_oclgrind_finds() {
    let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/mock/mutants.c").arg("k.cl"));
    // Whether Oclgrind finds a bug, and whether cltape does. The last says whether their results agree.
    let verdicts = |source: &str| {
        scene.write("k.cl", source);
        let oclgrind = "oclgrind --data-races --uninitialized --max-errors 1";
        let theirs = scene.bare(&app.behind(oclgrind)).succeeds();
        let ours = scene.under("mock --check --device mali-g610", &app);
        (!theirs.stderr.is_empty(), ours.stderr.contains("error["), theirs.stdout == ours.stdout)
    };
    let mut found = [0, 0];
    for body in KERNELS {
        assert_eq!(verdicts(&source(body, None)), (false, false, true), "{body}");
        for piece in 0..body.matches('«').count() {
            let mutant = source(body, Some(piece));
            let (by_oclgrind, by_cltape, _) = verdicts(&mutant);
            assert!(by_cltape || !by_oclgrind, "only Oclgrind finds the bug in {mutant}");
            found = [found[0] + u32::from(by_oclgrind), found[1] + u32::from(by_cltape)];
        }
    }
    println!("Oclgrind found {}, and cltape {}", found[0], found[1]);
    assert!(found[0] >= 10 && found[1] == 17, "{found:?}");
}
