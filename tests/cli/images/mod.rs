//! Compiled code in place of a PTX file. The fatbins here are the samples of the same names, from
//! `nvcc -fatbin -gencode arch=compute_90,code=compute_90`.

use crate::Folder;

const SAXPY: &[u8] = include_bytes!("saxpy.fatbin");
const FILTER: &[u8] = include_bytes!("constant_filter.fatbin");

/// It holds both samples' launch files, and `both`, with the module of each.
fn folder() -> Folder {
    let folder = Folder::with(&["saxpy.toml", "constant_filter.toml"]);
    folder.write("both", [SAXPY, FILTER].concat());
    folder
}

#[track_caller]
fn meets_both_expectations(folder: &Folder, image: &str) {
    for sample in ["saxpy", "constant_filter"] {
        let text = folder.read(&format!("{sample}.toml")).replace(&format!("{sample}.ptx"), image);
        folder.write("a.toml", text);
        assert!(folder.run("a.toml", 0).stdout.ends_with("expectations met: 1 of 1\n"));
    }
}

#[test]
fn a_fatbin_runs_as_its_ptx_does() {
    let folder = Folder::with(&["saxpy.ptx"]);
    folder.write("saxpy.fatbin", SAXPY);
    let [text, image] = ["ptx", "fatbin"].map(|kind| folder.run(&format!("saxpy.{kind} --analyze none"), 0));
    assert_eq!(image.timeless(), text.timeless());
    folder.write("cut.fatbin", &SAXPY[..300]);
    folder.run("cut.fatbin", 2).complains("can't read cut.fatbin: it is malformed: a fatbin is cut short");
    folder.run("run saxpy.fatbin", 2).complains("needs no command: ptxemu saxpy.fatbin");
}

#[test]
fn a_cubin_is_opened_if_it_keeps_its_ptx() {
    let folder = Folder::with(&[]);
    for name in ["lines.cubin", "machine.fatbin"] {
        std::fs::copy(format!("ptx-parser/tests/parser/images/{name}"), folder.path(name)).unwrap();
    }
    folder.run("lines.cubin --arg i32[1] --out out", 0);
    assert_eq!(folder.array::<i32>("out/arg0.npy"), [42]);
    folder.run("machine.fatbin", 2).complains("can't read machine.fatbin: it has only machine code");
}

#[test]
fn kernels_are_chosen_across_modules() {
    let folder = folder();
    meets_both_expectations(&folder, "both");
    folder.run("both", 2).complains("saxpy, in both#1");
    folder.run("both --kernel constant_fitler", 2).complains("did you mean `constant_filter`?");
    assert!(folder.run("both --kernel constant_filter", 0).stdout.contains("\nconstant_filter: "));
    let listed = folder.run("inspect both", 0).stdout;
    assert!(listed.starts_with("both#1: PTX") && listed.contains("\nboth#2: PTX"), "{listed}");

    folder.write("both.toml", folder.read("a.toml"));
    assert!(folder.run("both", 0).stdout.starts_with("using both.toml\n"));
}

#[test]
fn a_module_is_chosen_by_its_number() {
    let folder = folder();
    folder.run("inspect both --print", 2).complains("name one, as both#1");
    assert!(folder.run("inspect both#2 --print", 0).stdout.contains(".entry constant_filter"));
    folder.run("both#3", 2).complains("both has only 2 modules");
    folder.write("twice", SAXPY.repeat(2));
    folder.run("twice --kernel saxpy", 2).complains("`saxpy` fits 2 kernels");
    folder.run("twice#2 --kernel saxpy", 0);
}

#[cfg(target_os = "linux")]
#[test]
fn programs_libraries_and_objects_are_opened() {
    let folder = folder();
    let section = r#"__asm__(".pushsection .nv_fatbin, \"a\"; .balign 8; .incbin \"both\"; .popsection");"#;
    folder.write("gpu.c", format!("{section}\nint main(void) {{}}\n"));
    folder.write("plain.c", "int main(void) {}\n");
    let compile = |arguments: &str| {
        let mut command = std::process::Command::new("cc");
        assert!(command.args(arguments.split(' ')).current_dir(folder.path("")).status().unwrap().success());
    };
    for (flags, image) in [("-O0", "app"), ("-shared", "libapp.so"), ("-c", "app.o")] {
        compile(&format!("{flags} gpu.c -o {image}"));
        meets_both_expectations(&folder, image);
    }
    folder.run("run app", 2).complains("can't read app: it is compiled code, not text");
    compile("plain.c -o plain");
    folder.run("plain", 2).complains("can't read plain: it has no GPU code");
}
