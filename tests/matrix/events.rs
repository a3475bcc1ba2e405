//! Events tell of every byte that an instruction touches.

use ptxemu::parser::ir::Opcode;
use ptxemu::trace::{Access, Site, Space, Subscription, TraceEvent, TraceGenerator};

use crate::{MMA, WGMMA, both_ways, run};

/// A space, what is done there, an address and a size.
type Touch = (Space, Access, u64, u32);

/// For each event, its warp and what it touches, in order of address.
#[derive(Default)]
struct Touches(Vec<(u32, Vec<Touch>)>);

impl TraceGenerator for Touches {
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        use Opcode::*;
        Subscription::before_if(matches!(
            site.instruction.opcode(),
            Some(Ldmatrix | Stmatrix | Movmatrix | Mma | Wmma | Wgmma)
        ))
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        assert!(event.active.all());
        let of_lanes = event.memory_addresses.iter().map(|&address| {
            (event.memory_space.unwrap(), event.memory_access.unwrap(), address, event.memory_size)
        });
        let of_transfers = event.transfers.iter().map(|it| (it.space, it.access, it.address, it.size));
        let mut touches: Vec<_> = of_lanes.chain(of_transfers).collect();
        touches.sort_by_key(|&(_, _, address, _)| address);
        self.0.push((event.warp, touches));
    }
}

fn touches(body: &str, threads: u32) -> Vec<Vec<Touch>> {
    let [fast, plain] = both_ways().map(|options| {
        let mut touches = Touches::default();
        run(body, threads, options, &mut [&mut touches]).unwrap();
        touches.0.sort_by_key(|&(warp, _)| warp);
        touches.0.into_iter().map(|(_, touches)| touches).collect::<Vec<_>>()
    });
    assert_eq!(fast, plain);
    fast
}

fn shared(access: Access, start: u64, (count, step): (u64, u64), size: u32) -> Vec<Touch> {
    (0..count).map(|nth| (Space::Shared, access, start + nth * step, size)).collect()
}

#[test]
fn of_tiles_name_only_the_rows_that_are_used() {
    let body = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d0}, [row+32];
        cvt.u64.u32 wide, row; cvta.shared.u64 wide, wide;
        stmatrix.sync.aligned.m8n8.x2.trans.b16 [wide], {ones, ones};
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {row, d1, d2, d3}, [row];";
    let wanted = [
        shared(Access::Load, 0x420, (8, 16), 16),
        shared(Access::Store, 0x400, (16, 16), 16),
        shared(Access::Load, 0x400, (32, 16), 16),
    ];
    assert_eq!(touches(body, 32), wanted);
}

#[test]
fn of_work_in_registers_touch_nothing() {
    let body = format!(
        "movmatrix.sync.aligned.m8n8.trans.b16 r, ones;
        {MMA} {{d0, d1, d2, d3}}, {{r, r}}, {{r}}, {{d0, d1, d2, d3}};
        wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32
            {{d0, d1, d2, d3, d4, d5, d6, d7}}, {{r, r}}, {{r, r}}, {{r, r, r, r, r, r, r, r}};
        wgmma.fence.sync.aligned; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    );
    assert_eq!(touches(&body, 128), vec![vec![]; 4 * 6]);
}

#[test]
fn of_wmma_have_a_transfer_for_each_line() {
    let body = "wmma.load.a.sync.aligned.col.m8n32k16.shared.bf16 {d0, d1}, [tile+64], 24;
        cvta.shared.u64 wide, tile;
        wmma.load.b.sync.aligned.col.m8n8k128.b1 {d0}, [wide];
        wmma.store.d.sync.aligned.row.m32n8k16.shared.f16 [tile], {d0, d1, d2, d3}, 40;
        wmma.store.d.sync.aligned.row.m8n8k32.global.s32 [data], {d0, d1}, 64;";
    let touches = touches(body, 32);
    assert_eq!(touches[0], shared(Access::Load, 0x440, (16, 48), 16));
    assert_eq!(touches[1], shared(Access::Load, 0x400, (8, 16), 16));
    assert_eq!(touches[2], shared(Access::Store, 0x400, (32, 80), 16));
    let data = touches[3][0].2;
    let rows: Vec<_> = (0..8).map(|row| (Space::Global, Access::Store, data + 256 * row, 32)).collect();
    assert_eq!(touches[3], rows);
}

#[test]
fn of_wgmma_have_the_warps_rows_of_a_and_all_of_b() {
    // A has no swizzle, and its tiles are in order. B has the 128-byte one, and starts 32 bytes into its rows.
    let body = format!("{WGMMA}, 0x1000080040, 0x40000040000000c2, 1, 1, 1, 0, 0;");
    let mut of_b: Vec<_> =
        (0..16).map(|nth| 0xc00 + nth / 2 * 128 + 16 * ((2 + nth % 2) ^ (nth / 2))).collect();
    of_b.sort_unstable();
    let of_warp = |warp: u64| {
        let mut touches = shared(Access::Load, 0x400 + 512 * warp, (32, 16), 16);
        touches.extend(of_b.iter().map(|&address| (Space::Shared, Access::Load, address, 16)));
        touches
    };
    assert_eq!(touches(&body, 128), [0, 1, 2, 3].map(of_warp));
}

#[test]
fn of_sparse_wgmma_have_twice_as_much_of_b() {
    let body = "wgmma.mma_async.sp.sync.aligned.m64n24k32.f16.f16.f16
        {d0, d1, d2, d3, d4, d5}, {r, r, r, r}, 0x2000080040, r, 0, 1, 1, 1, 1;";
    assert_eq!(touches(body, 128), vec![shared(Access::Load, 0x400, (96, 16), 16); 4]);
}
