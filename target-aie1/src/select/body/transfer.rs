//! Streams, in 128-bit accesses and then single words, and cascades.

use gaia_dialects::fixed_point::is_packed;
use gaia_dialects::ir::Type;
use gaia_dialects::{Result, attrs};

use super::lanes::Lane;
use super::memory::with_half;
use super::{Selector, register_type};
use crate::aie1::{self, Channel};
use crate::device::{HALF, LANES};
use gaia_dialects::kernel::{Get, Put};

/// How many lanes the vector access of a transfer moves.
fn vector_lanes(channel: &Type, count: usize) -> Result<usize> {
    Ok(if Channel::of(channel)? == Channel::Cascade { LANES } else { count / HALF * HALF })
}

impl Selector {
    pub fn get(&mut self, op: Get) -> Result<()> {
        let (channel, count) = (self.channel(op.channel())?, op.result()?.ty().count());
        let (width, mut lanes) = (vector_lanes(channel.ty(), count)?, Vec::new());
        let elem = op.result()?.ty().elem();
        if width > 0 {
            let register =
                self.value(aie1::READ_V, vec![channel.clone()], attrs! { lanes = width }, register_type(elem));
            lanes.extend((0..width.min(count)).map(|lane| Lane::Of(register.clone(), lane)));
        }
        for _ in width..count {
            lanes.push(Lane::Scalar(self.value(aie1::READ, vec![channel.clone()], attrs!(), Type::Scalar(elem))));
        }
        self.bind(op.result()?, lanes);
        Ok(())
    }

    pub fn put(&mut self, op: Put) -> Result<()> {
        let (value, channel) = (self.lanes(op.value())?, self.channel(op.channel())?);
        let width = vector_lanes(channel.ty(), value.lanes.len())?;
        let takes_words = Channel::of(channel.ty())? == Channel::Stream && !is_packed(channel.ty().elem());
        // Scalars that were just read or computed are sent as they are: a word takes a cycle either way.
        let is_scalar = takes_words && value.lanes.iter().all(|lane| matches!(lane, Lane::Scalar(_)));
        let width = if is_scalar { 0 } else { width };
        if width > 0 {
            let (register, half) = if width == LANES { (self.arrange(&value), 0) } else { self.half(&value, 0) };
            self.effect(aie1::WRITE_V, vec![register, channel.clone()], with_half(attrs! { lanes = width }, half));
        }
        for lane in value.lanes.iter().skip(width) {
            let scalar = self.scalar(value.elem, lane);
            self.effect(aie1::WRITE, vec![scalar, channel.clone()], attrs!());
        }
        Ok(())
    }
}
