//! Refuses an integer form that is too far from the float one, and says what would do.

use gaia_dialects::ir::{Code, Location, Op, Registry};
use gaia_dialects::{Result, error};
use itertools::Itertools;

use super::attempt::{Attempt, output_errors};
use super::data::Data;
use super::measure::Measured;
use super::precision::{Precision, Request};
use super::report::LayerAccuracy;
use crate::port_formats;

pub(super) struct Limit<'a> {
    pub function: &'a Op,
    pub request: &'a Request,
    pub data: &'a Data,
    pub registry: &'a Registry,
}

impl Limit<'_> {
    /// `file` is what `measured` was measured on.
    pub fn check(&self, file: &str, measured: &Measured) -> Result<()> {
        let limit = self.request.max_error;
        let Some((fault, limit)) = measured.worst.beyond(limit).zip(limit) else { return Ok(()) };
        let refusal = match at_fault(&measured.accuracy.layers[measured.inputs..]) {
            Some(LayerAccuracy { name, precision, .. }) => {
                error!("this layer loses too much in {precision}: on {file}, {fault}").at(&Location::named(name))
            }
            None => error!("on {file}, {fault}"),
        };
        Err(refusal.help(self.way_out(limit)?).code(Code::CompileException))
    }

    fn way_out(&self, limit: f64) -> Result<String> {
        let wider = self.request.narrowest().and_wider().skip(1).filter(|&wider| wider != Precision::Float32);
        for precision in wider {
            let attempt = Attempt::best(self.function, &self.request.at_least(precision), self.data, self.registry)?;
            let events = [self.data.reported()?].into_iter().chain(self.data.files.iter().skip(1).map(|file| &file.1));
            let errors = events.map(|events| output_errors(&attempt, events, self.registry));
            let error = errors.map_ok(|errors| errors.worst().error).fold_ok(0.0, f64::max)?;
            if error <= limit {
                return Ok(format!("{precision} would pass, with an error of {error:.2e}; or raise --max-error"));
            }
        }
        Ok(match self.request.has_integers() {
            _ if port_formats::has_any(self.function) => {
                "check the range and the step of each --port-format; or raise --max-error".to_owned()
            }
            true => "only float32 would pass; or raise --max-error".to_owned(),
            false => "the model's own quantisers lie on rounding boundaries; raise --max-error".to_owned(),
        })
    }
}

/// The integer layer at which the error rises the most.
fn at_fault(layers: &[LayerAccuracy]) -> Option<&LayerAccuracy> {
    let rises = layers.iter().scan(0f64, |worst, layer| {
        let rise = layer.relative_rms_error - *worst;
        *worst = worst.max(layer.relative_rms_error);
        Some((layer, rise))
    });
    rises.filter(|(layer, _)| layer.precision != Precision::Float32).max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0)
}
