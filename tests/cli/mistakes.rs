//! One kind of file given for another, and misspelt names.

use crate::{Finished, Folder};

#[test]
fn cuda_source_gets_the_command_that_compiles_it() {
    let folder = Folder::with(&["saxpy.cu", "saxpy.ptx", "saxpy.toml"]);
    folder.write("a.toml", folder.read("saxpy.toml").replace(".ptx", ".cu"));
    for arguments in ["saxpy.cu", "inspect saxpy.cu", "run saxpy.cu", "a.toml"] {
        let finished = folder.run(arguments, 2);
        finished.complains("saxpy.cu is CUDA source, and ptxemu runs PTX");
        finished.complains("nvcc -ptx -arch=sm_90 -lineinfo saxpy.cu -o saxpy.ptx\n");
    }
}

#[test]
fn the_command_is_safe_to_paste() {
    let (folder, name) = (Folder::with(&[]), "-it's a; b.cu");
    folder.write(name, "__global__ void k() {}");
    let finished = Finished::new(folder.command("--").arg(name).output().unwrap(), 2);
    finished.complains(r"-lineinfo './-it'\''s a; b.cu' -o './-it'\''s a; b.ptx'");
}

#[test]
fn a_listing_is_told_from_ptx() {
    let folder = Folder::with(&[]);
    folder.write("k.ptx", "\nFatbin ptx code:\n================\narch = sm_90\n");
    folder.run("k.ptx", 2).complains("give ptxemu the file that was listed");
}

#[test]
fn a_misspelt_argument_gets_the_nearest_name() {
    let folder = Folder::with(&["saxpy.ptx"]);
    for (arguments, offer) in [
        ("insepct saxpy.ptx", "did you mean the command `inspect`?"),
        ("dif a.json b.json", "did you mean the command `diff`?"),
        ("Run a.toml --quiet", "did you mean the command `run`?"),
        ("saxpy.ptx --kernel saxyp", "did you mean `saxpy`?"),
        ("inspect saxpy.ptx --kernel SAXPY", "did you mean `saxpy`?"),
        ("saxpy.ptx --analyze banks,coalesing", "a similar value exists: 'coalescing'"),
        ("saxpy.ptx --check races", "a similar value exists: 'race'"),
        ("saxpy.ptx --suppress uninitialised", "did you mean `uninitialized`?"),
        ("saxpy.ptx --analyse all", "a similar argument exists: '--analyze'"),
    ] {
        folder.run(arguments, 2).complains(offer);
    }
}

#[test]
fn a_misspelt_word_in_a_launch_file_does_too() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    folder.write("a.toml", "module = 'saxpy.ptx'\nlaunch = [{ kernel = 'saxyp' }]");
    folder.run("a.toml", 2).complains("did you mean `saxpy`?");
    for (right, wrong) in [("outputs", "output"), ("grid", "gird"), ("iota", "itoa"), ("sha256", "sha265")] {
        folder.write("a.toml", folder.read("saxpy.toml").replace(right, wrong));
        folder.run("a.toml", 2).complains(&format!("did you mean `{right}`?"));
    }
}

#[test]
fn a_kernel_is_offered_in_the_spelling_that_was_tried() {
    let folder = Folder::with_kernel(".entry _ZN4math6reduceIfEEvv() { ret; }");
    folder.run("k.ptx --kernel redcue", 2).complains("did you mean `reduce`?");
    folder.run("k.ptx --kernel _ZN4math6reduceIdEEvv", 2).complains("did you mean `_ZN4math6reduceIfEEvv`?");
}
