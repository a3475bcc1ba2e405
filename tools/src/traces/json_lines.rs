//! Traces as JSON Lines.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::records::{Header, LaunchRecord, SiteRecord, is_branch, role};
use crate::trace::sinks::{Format, Selection, Values};
use crate::trace::{Dim3, LaunchInfo, TraceEvent};

/// A JSON object on a line of its own for the trace, for each launch, and for each event.
#[derive(Debug)]
pub struct JsonLines<W: Write> {
    writer: BufWriter<W>,
    launch: u64,
    events: u64,
    /// For each PC, the members that its events have in common.
    sites: Vec<String>,
}

impl<W: Write> JsonLines<W> {
    /// Lines that go to that writer.
    pub fn new(writer: W) -> Self {
        Self { writer: BufWriter::with_capacity(1 << 16, writer), launch: 0, events: 0, sites: Vec::new() }
    }
}

impl<W: Write + Send + 'static> Format for JsonLines<W> {
    type Output = W;

    fn begin(&mut self, selection: &Selection) -> io::Result<()> {
        writeln!(self.writer, r#"{{"type":"trace",{}}}"#, members(&Header::new(selection))?)
    }

    fn begin_launch(&mut self, number: u64, launch: &LaunchInfo) -> io::Result<()> {
        self.launch = number;
        self.sites = SiteRecord::all(launch).map(|site| members(&site)).collect::<Result<_, _>>()?;
        writeln!(
            self.writer,
            r#"{{"type":"launch","launch":{number},{}}}"#,
            members(&LaunchRecord::new(launch))?
        )
    }

    fn event(&mut self, event: &TraceEvent<'_>, values: &[Values]) -> io::Result<()> {
        let (out, Dim3 { x, y, z }, paths) = (&mut self.writer, event.block_id, event.reconvergence);
        write!(out, r#"{{"type":"event","launch":{},"event":{}"#, self.launch, self.events)?;
        self.events += 1;
        let block = event.grid_dim.index(event.block_id);
        write!(out, r#","block":{block},"block_x":{x},"block_y":{y},"block_z":{z},"warp":{}"#, event.warp)?;
        write!(
            out,
            r#",{},"present":{},"active":{}"#,
            self.sites[event.pc], event.present.data, event.active.data
        )?;
        if is_branch(event) {
            write!(out, r#","taken":{},"fallthrough":{}"#, event.taken.data, event.fallthrough.data)?;
        }
        write!(out, r#","depth":{},"paths":{}"#, event.context_stack_size, paths.paths)?;
        write!(out, r#","split":{},"merged":{}"#, paths.split, paths.merged)?;
        if let (Some(access), Some(space), [_, ..]) =
            (event.memory_access, event.memory_space, event.memory_addresses)
        {
            write!(
                out,
                r#","access":"{access}","space":"{space}","size":{},"addresses":"#,
                event.memory_size
            )?;
            serde_json::to_writer(&mut *out, event.memory_addresses)?;
        }
        objects(out, "transfers", event.transfers, |out, each| {
            let (name, completes) = role(each.role);
            write!(out, r#""lane":{},"access":"{}","space":"{}""#, each.lane, each.access, each.space)?;
            write!(out, r#","address":{},"size":{},"role":"{name}""#, each.address, each.size)?;
            completes.map_or(Ok(()), |bytes| write!(out, r#","completes":{bytes}"#))
        })?;
        objects(out, "registers", values, |out, each| {
            // A register's name is a PTX identifier, which needs no escapes.
            write!(out, r#""name":"{}","written":{},"lanes":"#, each.name, each.written)?;
            Ok(serde_json::to_writer(out, &each.lanes)?)
        })?;
        out.write_all(b"}\n")
    }

    fn end_launch(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    fn finish(mut self) -> io::Result<W> {
        self.writer.flush().map(|()| self.writer.into_parts().0)
    }
}

/// A struct's JSON, without the braces.
fn members(object: &impl Serialize) -> io::Result<String> {
    let json = serde_json::to_string(object)?;
    Ok(json[1..json.len() - 1].to_owned())
}

/// Writes a member that is a list of objects, unless there are none.
fn objects<W: Write, T>(
    out: &mut W,
    key: &str,
    items: &[T],
    write_members: impl Fn(&mut W, &T) -> io::Result<()>,
) -> io::Result<()> {
    for (index, item) in items.iter().enumerate() {
        if index == 0 { write!(out, r#","{key}":[{{"#) } else { out.write_all(b",{") }?;
        write_members(out, item)?;
        out.write_all(if index + 1 == items.len() { b"}]" } else { b"}" })?;
    }
    Ok(())
}
