//! `BigInteger`'s multiplications, with limbs of 64 bits where Java has 32. Its ints come greatest first, and limbs
//! least first.

use smallvec::{SmallVec, smallvec};

use super::{Ints, Key, Routine, routines, writes};

type Limbs = SmallVec<[u64; 136]>;

pub fn find(key: Key) -> Option<Routine> {
    let (b"java/math/BigInteger", name, descriptor) = key else { return None };
    match (name, descriptor) {
        (b"implMultiplyToLen", b"([II[II[I)[I") => writes(multiply as _, 4),
        (b"implSquareToLen", b"([II[II)[I") => writes(square as _, 2),
        (b"implMontgomeryMultiply", b"([I[I[IIJ[I)[I") => writes(montgomery_multiply as _, 5),
        (b"implMontgomerySquare", b"([I[IIJ[I)[I") => writes(montgomery_square as _, 4),
        _ => None,
    }
}

routines! {
    fn multiply(x: Ints, x_count: i32, y: Ints, y_count: i32, out: Ints) {
        let whole = product(&limbs(x.part(0, x_count)?)?, &limbs(y.part(0, y_count)?)?);
        store(&whole, out.part_mut(0, x_count.checked_add(y_count)?)?)
    }

    fn square(x: Ints, count: i32, out: Ints, out_count: i32) {
        // The method counts from both ends of `out`.
        if out.all()?.len() != out_count as usize || count.checked_mul(2)? != out_count {
            return None;
        }
        store(&square_of(&limbs(x.part(0, count)?)?), out.part_mut(0, out_count)?)
    }

    fn montgomery_multiply(x: Ints, y: Ints, modulus: Ints, count: i32, inverse: u64, out: Ints) {
        let whole = product(&limbs(x.part(0, count)?)?, &limbs(y.part(0, count)?)?);
        reduce(whole, modulus.part(0, count)?, inverse, out.part_mut(0, count)?)
    }

    fn montgomery_square(x: Ints, modulus: Ints, count: i32, inverse: u64, out: Ints) {
        reduce(square_of(&limbs(x.part(0, count)?)?), modulus.part(0, count)?, inverse, out.part_mut(0, count)?)
    }
}

/// It declines none at all, and so many that a pause would wait long for their product.
fn limbs(ints: &[u32]) -> Option<Limbs> {
    const MOST_INTS: usize = 2048;
    let limb = |pair: &[u32]| pair.iter().fold(0, |limb, &int| limb << 32 | u64::from(int));
    (1..=MOST_INTS).contains(&ints.len()).then(|| ints.rchunks(2).map(limb).collect())
}

fn store(limbs: &[u64], out: &mut [u32]) -> Option<i32> {
    for (index, int) in out.iter_mut().rev().enumerate() {
        *int = (limbs[index / 2] >> (index % 2 * 32)) as u32;
    }
    Some(0)
}

/// Adds `factor` times `x` to as many limbs of `sum`, and gives the carry.
#[inline(always)]
fn add_multiple(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    let mut carry = 0;
    for (sum, &x) in sum.iter_mut().zip(x) {
        (*sum, carry) = x.carrying_mul_add(factor, *sum, carry);
    }
    carry
}

fn product(x: &[u64], y: &[u64]) -> Limbs {
    let mut sum: Limbs = smallvec![0; x.len() + y.len()];
    for (index, &factor) in y.iter().enumerate() {
        sum[index + x.len()] = add_multiple(&mut sum[index..], x, factor);
    }
    sum
}

/// Each product of two different limbs is made once, and doubled.
fn square_of(x: &[u64]) -> Limbs {
    let mut sum: Limbs = smallvec![0; 2 * x.len()];
    for (index, &factor) in x.iter().enumerate() {
        sum[index + x.len()] = add_multiple(&mut sum[2 * index + 1..], &x[index + 1..], factor);
    }
    let (mut top_bit, mut carry) = (0, false);
    for (pair, &limb) in sum.as_chunks_mut::<2>().0.iter_mut().zip(x) {
        let half = u128::from(pair[1]) << 64 | u128::from(pair[0]);
        let whole;
        (whole, carry) = (half << 1 | top_bit).carrying_add(u128::from(limb) * u128::from(limb), carry);
        (*pair, top_bit) = ([whole as u64, (whole >> 64) as u64], half >> 127);
    }
    sum
}

/// Montgomery's reduction (1985). The modulus times `inverse` is -1 in its lowest limb.
fn reduce(mut sum: Limbs, modulus: &[u32], inverse: u64, out: &mut [u32]) -> Option<i32> {
    let is_whole_limbs = modulus.len().is_multiple_of(2);
    let modulus = limbs(modulus)?;
    if !is_whole_limbs || modulus[0].wrapping_mul(inverse) != u64::MAX {
        return None;
    }
    let (count, mut overflow) = (modulus.len(), false);
    for index in 0..count {
        let factor = sum[index].wrapping_mul(inverse);
        let carry = add_multiple(&mut sum[index..], &modulus, factor);
        (sum[index + count], overflow) = sum[index + count].carrying_add(carry, overflow);
    }
    let result = &mut sum[count..];
    while overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &less) in result.iter_mut().zip(&modulus) {
            (*limb, borrow) = limb.borrowing_sub(less, borrow);
        }
        overflow &= !borrow;
    }
    store(result, out)
}
