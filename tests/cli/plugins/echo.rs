//! A plugin that writes a text trace with values, or panics where its argument says.

use ptxemu_trace::plugin::Plugin;
use ptxemu_trace::sinks::{Recorder, Selection, Text, TextTrace};
use ptxemu_trace::{Dim3, LaunchInfo, Needs, Site, Subscription, TraceEvent, TraceGenerator};

struct Echo {
    trace: Option<TextTrace<Vec<u8>>>,
    panics_in: String,
}

impl Echo {
    fn trace(&mut self, method: &str) -> &mut TextTrace<Vec<u8>> {
        assert!(method != self.panics_in, "as asked");
        self.trace.as_mut().unwrap()
    }
}

impl TraceGenerator for Echo {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.trace("begin_launch").begin_launch(launch);
    }
    fn needs(&self) -> Needs {
        Needs::REGISTER_VALUES
    }
    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        self.trace.as_ref().unwrap().subscribe(site)
    }
    fn operands(&self, _: &Site<'_>) -> ptxemu_trace::WantedOperands {
        ptxemu_trace::WantedOperands::sources((self.panics_in == "operands").then_some(1))
    }
    fn begin_block(&mut self, block_id: Dim3) {
        self.trace("begin_block").begin_block(block_id);
    }
    fn event(&mut self, event: &TraceEvent<'_>) {
        self.trace("event").event(event);
    }
    fn post_event(&mut self, event: &TraceEvent<'_>) {
        self.trace("post_event").post_event(event);
    }
    fn end_block(&mut self, block_id: Dim3) {
        self.trace("end_block").end_block(block_id);
    }
    fn end_launch(&mut self) {
        self.trace("end_launch").end_launch();
    }
}

impl Plugin for Echo {
    fn new(arguments: &str) -> Result<Self, String> {
        let mut selection = Selection::default();
        selection.values = true;
        let trace = Some(Recorder::with(Text::new(Vec::new()), selection));
        let mut echo = Self { trace, panics_in: arguments.to_owned() };
        echo.trace("create");
        Ok(echo)
    }

    fn finish(&mut self) -> Result<String, String> {
        self.trace("finish");
        Ok(String::from_utf8(self.trace.take().unwrap().finish().unwrap()).unwrap())
    }
}

ptxemu_trace::export_plugin!(Echo);
