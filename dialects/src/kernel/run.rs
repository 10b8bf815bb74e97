//! Runs a kernel in the interpreter.

use crate::ir::machine::Compiler;
use crate::ir::{Evaluator, Op, Registry, Semantics, Tensor, Type};
use crate::{Result, bail, ensure, state};

/// Prepares a kernel: an op whose region has an argument for each operand, then one for each result.
/// Outside the kernel, a channel is the tensor of all the words that cross it in one call. Its kept buffers, if it has
/// any, are one more result, and one more operand after the first call.
pub fn prepare_kernel(op: &Op, registry: &Registry) -> Result<Evaluator> {
    let compile = |op: &Op, compiler: &mut Compiler| match &registry.get(&op.name)?.semantics {
        Semantics::Step(step) => step(op, compiler),
        _ => bail!("'{}' cannot run inside a kernel", op.name),
    };
    let mut compiler = Compiler::new(&compile);
    let [body] = &op.regions[..] else { bail!("a kernel has one region") };
    let ports: Vec<_> =
        body.args.iter().map(|arg| (compiler.slot(arg), matches!(arg.ty(), Type::MemRef(..)))).collect();
    let run = compiler.block(body)?;
    let kept = body.ops.iter().filter(|op| state::is_kept(op)).flat_map(|op| &op.results);
    let kept: Vec<_> = kept.map(|buffer| compiler.slot(buffer)).collect();
    let (initial, channels) = (compiler.initial, op.operands.len());
    Ok(Box::new(move |inputs| {
        let (mut machine, (inputs, carried)) = (initial.clone(), inputs.split_at(channels));
        let mut carried = carried.iter().flat_map(Tensor::bits);
        for &slot in &kept {
            machine.memories[slot].fill_with(|| carried.next().unwrap_or(0) as u32);
        }
        let tensor =
            |words: &[u32]| Tensor::from_floats(&[words.len()], words.iter().copied().map(f32::from_bits).collect());
        let (input_ports, output_ports) = ports.split_at(inputs.len());
        for (port, (&(slot, is_memory), input)) in input_ports.iter().zip(inputs).enumerate() {
            let words = input.bits().map(|bits| bits as u32);
            match is_memory {
                true => {
                    let (size, sent) = (machine.memories[slot].len(), input.count());
                    ensure!(size == sent, "the kernel's window on input {port} has {size} words, but is sent {sent}");
                    machine.memories[slot] = words.collect();
                }
                false => machine.queues[slot] = words.collect(),
            }
        }
        run(&mut machine)?;
        if let Some(port) =
            input_ports.iter().position(|&(slot, is_memory)| !is_memory && !machine.queues[slot].is_empty())
        {
            bail!("the kernel leaves {} words unread on input {port}", machine.queues[ports[port].0].len());
        }
        let carried: Vec<_> = kept.iter().flat_map(|&slot| &machine.memories[slot]).copied().collect();
        let output = |&(slot, is_memory): &(usize, bool)| {
            tensor(if is_memory { &machine.memories[slot][..] } else { machine.queues[slot].make_contiguous() })
        };
        output_ports.iter().map(output).chain((!kept.is_empty()).then(|| tensor(&carried))).collect()
    }))
}
