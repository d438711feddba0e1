//! Generated modules that grow in the ways that make compilers slow, in [`spirel_testkit::expand`]'s shorthand.

/// A family of modules.
pub(crate) struct Shape {
    pub(crate) name: &'static str,
    /// The larger of the two sizes that are measured. SPIR-V's own limits cap some.
    pub(crate) size: usize,
    pub(crate) source: fn(usize) -> String,
}

pub(crate) const SHAPES: [Shape; 18] = [
    Shape { name: "straight-line", size: 200_000, source: straight_line },
    Shape { name: "locals-and-branches", size: 20_000, source: locals_and_branches },
    Shape { name: "check-chain", size: 10_000, source: check_chain },
    Shape { name: "sequential-ifs", size: 10_000, source: sequential_ifs },
    Shape { name: "nested-ifs", size: 900, source: nested_ifs },
    Shape { name: "nested-loops", size: 300, source: nested_loops },
    Shape { name: "wide-switch", size: 16_000, source: wide_switch },
    Shape { name: "irreducible-tangle", size: 5_000, source: irreducible_tangle },
    Shape { name: "wide-struct", size: 16_000, source: wide_struct },
    Shape { name: "huge-array-copy", size: 10_000_000, source: huge_array_copy },
    Shape { name: "select-chain", size: 5_000, source: select_chain },
    Shape { name: "select-chain-accessed", size: 5_000, source: select_chain_accessed },
    Shape { name: "pointer-steps", size: 50_000, source: pointer_steps },
    Shape { name: "pointers-to-pointers", size: 10_000, source: pointers_to_pointers },
    Shape { name: "deep-calls", size: 10_000, source: deep_calls },
    Shape { name: "doubling-calls", size: 300, source: doubling_calls },
    Shape { name: "entry-points", size: 5_000, source: entry_points },
    Shape { name: "debug-info", size: 20_000, source: debug_info },
];

/// The text for each of `0..count`, in which the second number is one more than the first.
fn each(count: usize, text: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|n| text(n, n + 1) + "\n").collect()
}

/// A `main` that declares these locals, and has the invocation `%i` and its input `%v0`.
fn main(locals: &str, body: &str) -> String {
    format!("%main = Fn %void\n{locals}\n%i = Invocation\n%v0 = In %i\n{body}\nEnd\n")
}

fn straight_line(size: usize) -> String {
    let step = |n, next| format!("%x{n} = In %v{n}\n%v{next} = OpIAdd %u32 %x{n} %i\nOut %x{n} %v{next}");
    main("", &each(size, step))
}

fn locals_and_branches(size: usize) -> String {
    let locals = each(size, |n, _| format!("%l{n} = OpVariable %Function_f32 Function %f32_1"));
    let stores = each(size, |n, _| {
        format!(
            "%w{n} = OpBitcast %Function_u32 %l{n}
            %c{n} = OpULessThan %bool %v0 %{n}
            OpSelectionMerge %m{n} None
            OpBranchConditional %c{n} %t{n} %m{n}
            %t{n} = OpLabel
            OpStore %w{n} %i
            OpBranch %m{n}
            %m{n} = OpLabel"
        )
    });
    let loads =
        each(size, |n, next| format!("%x{n} = OpLoad %u32 %w{n}\n%v{next} = OpIAdd %u32 %v{n} %x{n}"));
    main(&locals, &format!("{stores}{loads}Out %i %v{size}"))
}

fn check_chain(size: usize) -> String {
    let checks = each(size, |n, next| {
        format!(
            "%c{n} = OpULessThan %bool %v{n} %1000
            OpBranchConditional %c{n} %ok{n} %fail
            %ok{n} = OpLabel
            %v{next} = In %v{n}"
        )
    });
    main("", &format!("{checks}Out %i %v{size}\nOpReturn\n%fail = OpLabel\nOut %i %0"))
}

fn sequential_ifs(size: usize) -> String {
    let ifs = each(size, |n, next| {
        format!(
            "%c{n} = OpULessThan %bool %v{n} %1000
            OpBranchConditional %c{n} %t{n} %b{next}
            %t{n} = OpLabel
            %x{n} = In %v{n}
            OpBranch %b{next}
            %b{next} = OpLabel
            %v{next} = OpPhi %u32 %v{n} %b{n} %x{n} %t{n}"
        )
    });
    main("", &format!("OpBranch %b0\n%b0 = OpLabel\n{ifs}Out %i %v{size}"))
}

fn nested_ifs(size: usize) -> String {
    let open = each(size, |n, next| {
        format!(
            "%c{n} = OpULessThan %bool %v{n} %1000
            OpBranchConditional %c{n} %t{n} %m{n}
            %t{n} = OpLabel
            %v{next} = In %v{n}"
        )
    });
    let close =
        each(size, |_, done| format!("OpBranch %m{n}\n%m{n} = OpLabel\nOut %v{n} %i", n = size - done));
    main("", &(open + &close))
}

/// Each level may also leave the whole nest.
fn nested_loops(size: usize) -> String {
    let open = each(size, |n, next| {
        format!(
            "OpBranch %h{n}
            %h{n} = OpLabel
            %v{next} = In %v{n}
            %stop{n} = OpIEqual %bool %v{next} %0
            OpBranchConditional %stop{n} %exit %body{n}
            %body{n} = OpLabel"
        )
    });
    let close = each(size, |_, done| {
        format!(
            "Out %v{n} %i
            %again{n} = OpULessThan %bool %v{n} %i
            OpBranchConditional %again{n} %h{n} %after{n}
            %after{n} = OpLabel",
            n = size - done
        )
    });
    main("", &format!("{open}{close}OpBranch %exit\n%exit = OpLabel\nOut %i %v0"))
}

/// The cases choose a pointer.
fn wide_switch(size: usize) -> String {
    let joined = |text: fn(usize, usize) -> String| each(size, text).replace('\n', " ");
    let cases = each(size, |n, _| {
        format!("%c{n} = OpLabel\n%p{n} = OpAccessChain %StorageBuffer_u32 %input %0 %{n}\nOpBranch %join")
    });
    let body = format!(
        "OpSwitch %v0 %c0 {}\n{cases}%join = OpLabel
        %p = OpPhi %StorageBuffer_u32 {}
        %x = OpLoad %u32 %p
        Out %i %x",
        joined(|n, _| format!("{n} %c{n}")),
        joined(|n, _| format!("%p{n} %c{n}")),
    );
    main("", &body)
}

fn irreducible_tangle(size: usize) -> String {
    let blocks = each(size, |n, next| {
        let anywhere = fastrand::Rng::with_seed(n as u64).usize(..size);
        format!(
            "%b{n} = OpLabel
            %x{n} = In %{n}
            Out %x{n} %v0
            %c{n} = OpULessThan %bool %x{n} %i
            OpBranchConditional %c{n} %b{anywhere} %b{next}"
        )
    });
    main("", &format!("OpBranch %b0\n{blocks}%b{size} = OpLabel"))
}

/// A block is copied to a local twin, and each field of that is read as another type.
fn wide_struct(size: usize) -> String {
    let fields = " %f32 %i32".repeat(size / 2);
    let offsets = each(size, |n, _| format!("OpMemberDecorate %Laid {n} Offset {}", 4 * n));
    let reads = each(size, |n, next| {
        format!(
            "%p{n} = OpPtrAccessChain %Function_u32 %raw %{n}
            %x{n} = OpLoad %u32 %p{n}
            %v{next} = OpIAdd %u32 %v{n} %x{n}"
        )
    });
    let types = format!(
        "%Plain = OpTypeStruct{fields}\n%Laid = OpTypeStruct{fields}\n{offsets}OpDecorate %Laid Block
        %block = OpVariable %StorageBuffer_Laid StorageBuffer
        OpDecorate %block DescriptorSet 0\nOpDecorate %block Binding 2\n"
    );
    let body =
        format!("OpCopyMemory %local %block\n%raw = OpBitcast %Function_u32 %local\n{reads}Out %i %v{size}");
    types + &main("%local = OpVariable %Function_Plain Function", &body)
}

/// The module stays tiny however long the array is.
fn huge_array_copy(size: usize) -> String {
    let body = format!(
        "%spaced = OpTypeArray %f32 %{size}
        OpDecorate %spaced ArrayStride 16
        %from = OpBitcast %StorageBuffer_spaced %input
        OpCopyMemory %local %from
        %whole = OpLoad %array{size}_f32 %local
        %to = OpBitcast %StorageBuffer_array{size}_f32 %output
        OpStore %to %whole"
    );
    main(&format!("%local = OpVariable %Function_array{size}_f32 Function"), &body)
}

/// `%p{n}` is any of the first `n + 1` variables.
fn selects(size: usize, after_each: impl Fn(usize, usize) -> String) -> String {
    let variables = each(size, |n, _| format!("%g{n} = OpVariable %Private_u32 Private %{n}"));
    let selects = each(size, |n, next| {
        format!(
            "%c{n} = OpIEqual %bool %v0 %{n}\n%p{next} = OpSelect %Private_u32 %c{n} %g{n} %p{n}\n{}",
            after_each(n, next)
        )
    });
    let body = format!("{selects}%last = OpLoad %u32 %p{size}\nOut %i %last");
    format!("%p0 = OpVariable %Private_u32 Private %0\n{variables}{}", main("", &body))
}

fn select_chain(size: usize) -> String {
    selects(size, |_, _| String::new())
}

fn select_chain_accessed(size: usize) -> String {
    selects(size, |n, next| {
        format!("%x{n} = OpLoad %u32 %p{next}\n%y{n} = OpIAdd %u32 %x{n} %i\nOpStore %p{next} %y{n}")
    })
}

/// Each pointer is the last plus a new run-time index, so a symbolic offset gains a term at every step.
fn pointer_steps(size: usize) -> String {
    let steps = each(size, |n, next| {
        format!("%p{next} = OpPtrAccessChain %StorageBuffer_u32 %p{n} %v{n}\n%v{next} = OpLoad %u32 %p{next}")
    });
    main("", &format!("%p0 = OpAccessChain %StorageBuffer_u32 %input %0 %0\n{steps}Out %i %v{size}"))
}

/// Each local points at the one before, so promoting one only uncovers the next.
fn pointers_to_pointers(size: usize) -> String {
    let locals = each(size + 1, |n, _| format!("%l{n} = OpVariable %Function_Function_u32 Function"));
    let links =
        each(size, |n, next| format!("%a{n} = OpBitcast %Function_u32 %l{n}\nOpStore %l{next} %a{n}"));
    let walk = each(size, |n, next| {
        format!("%b{n} = OpLoad %Function_u32 %p{n}\n%p{next} = OpBitcast %Function_Function_u32 %b{n}")
    });
    let body = format!(
        "OpStore %cell %v0\nOpStore %l0 %cell\n{links}%p0 = OpCopyObject %Function_Function_u32 %l{size}
        {walk}%found = OpLoad %Function_u32 %p{size}\n%x = OpLoad %u32 %found\nOut %i %x"
    );
    main(&(locals + "%cell = OpVariable %Function_u32 Function"), &body)
}

/// `%f0` to `%f{size}`, each of which passes on a pointer in the way that `calls` says.
fn call_graph(size: usize, calls: impl Fn(usize, usize) -> String) -> String {
    let functions = each(size, |n, next| {
        format!(
            "%f{n} = Fn %Generic_u32 %p{n}:%Generic_u32
            %own{n} = OpVariable %Function_array2_u32 Function %null_array2_u32
            %inner{n} = OpAccessChain %Generic_u32 %own{n} %1
            {}
            End %r{n}",
            calls(n, next)
        )
    });
    format!(
        "{functions}%f{size} = Fn %Generic_u32 %p:%Generic_u32
        %old = OpLoad %u32 %p\n%new = OpIAdd %u32 %old %1\nOpStore %p %new\nEnd %p\n"
    )
}

const CALL_F0: &str =
    "%mine = OpAccessChain %Generic_u32 %output %0 %v0\n%r = OpFunctionCall %Generic_u32 %f0 %mine";

fn step_and_call(n: usize, next: usize) -> String {
    format!(
        "%q{n} = OpPtrAccessChain %Generic_u32 %p{n} %1\n%r{n} = OpFunctionCall %Generic_u32 %f{next} %q{n}"
    )
}

fn deep_calls(size: usize) -> String {
    call_graph(size, step_and_call) + &main("", CALL_F0)
}

fn doubling_calls(size: usize) -> String {
    let twice = |n, next| {
        format!(
            "%q{n} = OpFunctionCall %Generic_u32 %f{next} %inner{n}
            OpCopyMemory %p{n} %q{n}
            %r{n} = OpFunctionCall %Generic_u32 %f{next} %p{n}"
        )
    };
    call_graph(size, twice) + &main("", CALL_F0)
}

/// Each has its own local, which it hands to one shared chain of helpers.
fn entry_points(size: usize) -> String {
    let entries = each(size, |n, _| {
        format!(
            "OpEntryPoint GLCompute %e{n} \"e{n}\" %output
            OpExecutionMode %e{n} LocalSize 1 1 1
            %e{n} = Fn %void
            %l{n} = OpVariable %Function_array32_u32 Function %null_array32_u32
            %start{n} = OpAccessChain %Generic_u32 %l{n} %0
            %end{n} = OpFunctionCall %Generic_u32 %f0 %start{n}
            %x{n} = OpLoad %u32 %end{n}
            Out %{n} %x{n}
            End"
        )
    });
    call_graph(20, step_and_call) + &entries
}

/// Every local is punned, named, declared to the debugger and given a line and a scope.
fn debug_info(size: usize) -> String {
    let header = "OpExtension \"SPV_KHR_non_semantic_info\"
        %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
        %file = OpString \"large.rs\"
        %source = OpExtInst %void %debug DebugSource %file
        %unit = OpExtInst %void %debug DebugCompilationUnit %1 %4 %source %0
        %float = OpExtInst %void %debug DebugTypeBasic %file %32 %3 %0
        %plain = OpExtInst %void %debug DebugExpression\n";
    let nodes = each(size, |n, next| {
        format!(
            "%name{n} = OpString \"local{n}\"\nOpName %l{n} \"local{n}\"
            %scope{n} = OpExtInst %void %debug DebugLexicalBlock %source %{next} %1 %unit
            %d{n} = OpExtInst %void %debug DebugLocalVariable %name{n} %float %source %{next} %1 %scope{n} %0"
        )
    });
    let locals = each(size, |n, _| format!("%l{n} = OpVariable %Function_f32 Function"));
    let body = each(size, |n, next| {
        format!(
            "%s{n} = OpExtInst %void %debug DebugScope %scope{n}
            %at{n} = OpExtInst %void %debug DebugLine %source %{next} %{next} %1 %9
            %is{n} = OpExtInst %void %debug DebugDeclare %d{n} %l{n} %plain
            %w{n} = OpBitcast %Function_u32 %l{n}
            OpStore %w{n} %v{n}
            %x{n} = OpLoad %u32 %w{n}
            %v{next} = In %x{n}"
        )
    });
    format!("{header}{nodes}{}", main(&locals, &format!("{body}Out %i %v{size}")))
}
