//! Holds the arithmetic to a software implementation of IEEE 754, and the approximations to the host's `f64`.

use std::f32::consts::TAU;

use rustc_apfloat::ieee::{BFloat, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::double::{self, Directed};
use super::single::{self, Mode};
use super::{Direction, Format, approximate};

const DIRECTIONS: [Direction; 4] = [Direction::Nearest, Direction::Zero, Direction::Down, Direction::Up];

/// SplitMix64.
pub(crate) struct Random(pub u64);

impl Random {
    pub(crate) fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub(crate) fn below(&mut self, bound: u32) -> u32 {
        (self.bits() % u64::from(bound)) as u32
    }

    /// The bits of a float. Exponents near either end and near the middle are common, and so are fractions that end
    /// in a run of equal bits: those make ties, cancellation and underflow.
    pub(crate) fn float(&mut self, exponent_bits: u32, fraction_bits: u32) -> u64 {
        let top = (1 << exponent_bits) - 1;
        let exponent = match self.below(5) {
            0 => self.below(3),
            1 => top - self.below(3),
            2 => self.below(top),
            _ => top / 2 - 2 + self.below(4),
        };
        u64::from(self.below(2) << exponent_bits | exponent) << fraction_bits
            | self.ending_in_a_run(fraction_bits)
    }

    /// A number of up to `bits` bits, with either sign.
    pub(crate) fn integer(&mut self, bits: u32) -> i64 {
        (self.ending_in_a_run(bits) << (64 - bits)) as i64 >> (64 - bits + self.below(bits))
    }

    fn ending_in_a_run(&mut self, bits: u32) -> u64 {
        let run = !u64::MAX.unbounded_shl(self.below(bits + 4).min(bits));
        self.bits() >> (64 - bits) & !run | (run * u64::from(self.below(2)))
    }

    fn single(&mut self) -> f32 {
        f32::from_bits(self.float(8, 23) as u32)
    }

    fn double(&mut self) -> f64 {
        f64::from_bits(self.float(11, 52))
    }
}

fn soft(value: f32) -> Single {
    Single::from_bits(value.to_bits().into())
}

/// With a NaN as all ones below the sign.
pub(crate) fn canonical_bits<F: Float>(value: F) -> u32 {
    if value.is_nan() { (1 << (F::BITS - 1)) - 1 } else { value.to_bits() as u32 }
}

fn converted<From: FloatConvert<To>, To: Float>(value: From, round: Round) -> To {
    value.convert_r(round, &mut false).value
}

#[test]
fn f32_arithmetic_rounds_once_in_every_direction() {
    let mut random = Random(1);
    for direction in DIRECTIONS.repeat(10_000) {
        let (mode, round) = (Mode { direction, ftz: false }, Directed(direction).round());
        let (a, b) = (random.single(), random.single());
        let c = if random.below(4) == 0 { -(a * b) } else { random.single() };
        let got = [mode.add(a, b), mode.mul(a, b), mode.div(a, b), mode.fma(a, b, c)];
        let (x, y, z) = (soft(a), soft(b), soft(c));
        let want = [x.add_r(y, round), x.mul_r(y, round), x.div_r(y, round), x.mul_add_r(y, z, round)];
        let want = want.map(|result| canonical_bits(result.value));
        assert_eq!(got.map(f32::to_bits), want, "{direction:?} of {a:e}, {b:e}, {c:e}");
        let easy = mode.easy_directed_fma(a, b, c);
        assert!(
            direction == Direction::Nearest || easy.is_nan() || easy.to_bits() == want[3],
            "{a:e}, {b:e}, {c:e}"
        );
    }
}

#[test]
fn f64_sums_round_in_every_direction() {
    let mut random = Random(4);
    for soft in DIRECTIONS.map(Directed).repeat(10_000) {
        let a = random.double();
        let b = if random.below(16) == 0 { -a } else { random.double() };
        let want = double::hard(double::soft(a).add_r(double::soft(b), soft.round()).value);
        let [got, want] = [soft.add(a, b), want].map(|sum| double::propagate(sum, []).to_bits());
        assert_eq!(got, want, "{soft:?} of {a:e}, {b:e}");
    }
}

#[test]
fn ftz_looks_at_a_result_rounded_to_24_bits() {
    let product =
        |direction, a: u32, b: u32| Mode { direction, ftz: true }.mul(f32::from_bits(a), f32::from_bits(b));
    // A 24-bit number just under the least normal one, which would round up to it as a subnormal.
    assert_eq!(product(Direction::Nearest, 0x3f7f_ffff, 0x0080_0000), 0.0);
    assert_eq!(product(Direction::Up, 0x3f7f_ffff, 0x0080_0000), 0.0);
    // (1 - 2^-46) times the least normal number.
    assert_eq!(product(Direction::Nearest, 0x3f7f_fffe, 0x0080_0001), f32::MIN_POSITIVE);
    assert_eq!(product(Direction::Up, 0x3f7f_fffe, 0x0080_0001), f32::MIN_POSITIVE);
    assert_eq!(product(Direction::Zero, 0x3f7f_fffe, 0x0080_0001), 0.0);
}

#[test]
fn directed_roots_are_neighbours_round_the_true_one() {
    let mut random = Random(2);
    let quad = |value: f64| converted::<_, Quad>(double::soft(value), Round::TowardZero);
    let assert_round = |square: f64, below: f64, above: f64, next: f64| {
        let squared = |root: f64| (quad(root) * quad(root)).value;
        let exact = squared(below) == quad(square);
        assert!(squared(below) <= quad(square) && quad(square) <= squared(above), "{square:e}");
        assert_eq!(above, if exact { below } else { next }, "{square:e}");
    };
    for _ in 0..5_000 {
        let (wide, narrow) = (random.double().abs().min(f64::MAX), random.single().abs().min(f32::MAX));
        let [below, above] = [Direction::Down, Direction::Up].map(|it| Directed(it).sqrt(wide));
        assert_round(wide, below, above, below.next_up());
        let [below, above] =
            [Direction::Zero, Direction::Up].map(|direction| Mode { direction, ftz: false }.sqrt(narrow));
        assert_round(narrow.into(), below.into(), above.into(), below.next_up().into());
    }
}

#[test]
fn wide_values_round_once_on_their_way_to_any_format() {
    let mut random = Random(3);
    for direction in DIRECTIONS.repeat(5_000) {
        let (mode, round) = (Mode { direction, ftz: false }, Directed(direction).round());
        let value = f64::from_bits(
            f64::from(random.single()).to_bits() ^ u64::from(random.below(2)) << random.below(29),
        );
        let (exact, odd) = (double::soft(value), single::narrow_to_odd(value));
        assert_eq!(
            mode.round(value).to_bits(),
            canonical_bits::<Single>(converted(exact, round)),
            "{value:e}"
        );
        assert_eq!(
            Format::BF16.round(odd, direction, false),
            canonical_bits::<BFloat>(converted(exact, round))
        );

        let whole = i128::from(random.integer(64));
        let want = Float::from_i128_r(whole, round).value;
        assert_eq!(Directed(direction).integer(whole), double::hard(want), "{whole}");
        let want = canonical_bits(Single::from_i128_r(whole, round).value);
        assert_eq!(mode.round(double::integer_to_odd(whole)).to_bits(), want, "{whole}");
    }
}

/// Every value of the format, the ties between them, and the neighbours of both.
fn assert_agrees<F: FloatConvert<Single>>(format: Format, step: usize)
where
    Single: FloatConvert<F>,
{
    for bits in (0..2 * format.sign()).step_by(step) {
        let (value, wide) = (F::from_bits(bits.into()), format.widen(bits));
        let want = canonical_bits::<Single>(converted(value, Round::TowardZero));
        assert_eq!(single::canonical(wide).to_bits(), want, "{bits:#x}");
        let tie = wide.midpoint(format.widen(bits + 1));
        for near in [wide, tie].into_iter().flat_map(|it| [it.next_down(), it, it.next_up()]) {
            for direction in DIRECTIONS {
                let want: F = converted(soft(near), Directed(direction).round());
                let finite = !F::INFINITY.is_infinite();
                let clamped = if finite && want.is_nan() && !near.is_nan() {
                    F::largest().copy_sign(value)
                } else {
                    want
                };
                assert_eq!(
                    format.round(near, direction, finite),
                    canonical_bits(clamped),
                    "{direction:?} of {near:e}"
                );
            }
        }
    }
}

#[test]
fn narrow_formats_widen_exactly_and_round_correctly() {
    assert_agrees::<Half>(Format::F16, 15);
    assert_agrees::<BFloat>(Format::BF16, 15);
    assert_agrees::<Float8E5M2>(Format::E5M2, 1);
    assert_agrees::<Float8E4M3FN>(Format::E4M3, 1);
}

#[test]
fn four_and_six_bit_formats_have_their_ranges() {
    let values: Vec<_> = (0..8).map(|bits| Format::E2M1.widen(bits)).collect();
    assert_eq!(values, [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]);
    assert_eq!([1, 0x1f, 0x3f].map(|bits| Format::E2M3.widen(bits)), [0.125, 7.5, -7.5]);
    assert_eq!([1, 0x1f, 0x3f].map(|bits| Format::E3M2.widen(bits)), [0.0625, 28.0, -28.0]);
    let rounded = [0.25, 0.26, 0.75, 2.5, 5.0, -1e9, f32::NAN]
        .map(|it| Format::E2M1.round(it, Direction::Nearest, true));
    assert_eq!(rounded, [0, 1, 2, 4, 6, 15, 7]);
}

/// The worst error over about 200,000 numbers, evenly spread in their bits. `unit` is given the true result.
fn worst(range: [f32; 2], ours: fn(f32) -> f32, truth: fn(f64) -> f64, unit: fn(f64) -> f64) -> f64 {
    let [first, last] = range.map(f32::to_bits);
    let inputs = (first..=last).step_by(((last - first) as usize / 200_000) | 1).map(f32::from_bits);
    let errors = inputs.map(|x| (f64::from(ours(x)) - truth(x.into())).abs() / unit(truth(x.into())));
    errors.max_by(f64::total_cmp).unwrap()
}

fn ulp(value: f64) -> f64 {
    let magnitude = value.abs() as f32;
    (magnitude.next_up() - magnitude).into()
}

#[test]
fn approximations_are_within_the_manuals_bounds() {
    let tiny = f32::from_bits(1);
    let ex2 = |x| approximate::ex2(x, false);
    let errors = [
        ("ex2", worst([1e-9, 127.99], ex2, f64::exp2, ulp), 1.0),
        ("ex2 below 1", worst([-1e-9, -160.0], ex2, f64::exp2, ulp), 1.0),
        ("lg2", worst([tiny, f32::MAX], approximate::lg2, f64::log2, ulp), 1.5),
        ("lg2 near 1", worst([0.5, 2.0], approximate::lg2, f64::log2, ulp), 1.5),
        ("sin", worst([tiny, TAU], approximate::sin, f64::sin, |_| 1.0), (-20.5f64).exp2()),
        ("cos", worst([-1e-3, -TAU], approximate::cos, f64::cos, |_| 1.0), (-20.5f64).exp2()),
        ("far sin", worst([-1.0, -50.0 * TAU], approximate::sin, f64::sin, |_| 1.0), (-14.7f64).exp2()),
        ("far cos", worst([1.0, 50.0 * TAU], approximate::cos, f64::cos, |_| 1.0), (-14.7f64).exp2()),
        ("tanh", worst([tiny, f32::MAX], approximate::tanh, f64::tanh, ulp), 2.0),
        ("rsqrt", worst([1e-30, f32::MAX], approximate::rsqrt, |x| x.sqrt().recip(), ulp), 0.51),
        ("rsqrt of little", worst([tiny, 1e-30], approximate::rsqrt, |x| x.sqrt().recip(), ulp), 1.5),
    ];
    assert!(errors.iter().all(|(_, error, bound)| error <= bound), "{errors:?}");
}

#[test]
fn approximations_are_exact_where_kernels_count_on_it() {
    for power in -149..128 {
        let exact = 2f64.powi(power) as f32;
        assert_eq!((approximate::ex2(power as f32, false), approximate::lg2(exact)), (exact, power as f32));
    }
    assert_eq!([approximate::cos(0.0), approximate::tanh(20.0), approximate::rsqrt(0.25)], [1.0, 1.0, 2.0]);
    assert_eq!(approximate::sin(-0.0).to_bits(), 1 << 31);
}
