//! The builder for front ends: what it emits computes the right thing, and misuse is reported.

use anyhow::Result;
use spirel::front::{Body, Buffer, Member, Operator, Place, Program};
use spirel::ir::spirv::{
    BuiltIn, Capability, Decoration, ExecutionModel, GlslStd450Op, LinkageType, StorageClass,
};
use spirel::ir::{Attr, Attrs, LayoutRules, Op, Operand, Type, Value, Version};
use spirel::verify::{Promises, verify};
use spirel::{Context, Module, Target, spv};
use spirel_interp::{Options, run};
use spirel_testkit::{Job, validate};

const DATA: Buffer = Buffer::Storage { set: 0, binding: 0 };

/// A compute shader whose body gets a buffer of words.
fn shader(cx: &Context, minor: u8, emit: impl FnOnce(&mut Body<'_, '_>, Place)) -> Result<Module> {
    let mut program = Program::new(cx, Version(1, minor), &Target::default());
    let data = program.buffer("data", DATA, cx.array(cx.u32_type(), None, Attrs::NONE), LayoutRules::Std430);
    let main = program.function("main", cx.void_type(), &[], |f, _| emit(f, data));
    program.compute_entry("main", main, [1; 3]);
    Ok(program.finish()?)
}

fn words_after(cx: &Context, module: &Module, before: &[u32]) -> Result<Vec<u32>> {
    let job = Job { buffers: vec![spirel_testkit::Buffer::storage(0, before)], ..Job::default() };
    Ok(run(cx, module, &job, &Options::default())?.buffers.remove(0))
}

fn get(cx: &Context, f: &mut Body<'_, '_>, data: Place, index: u32) -> Value {
    let word = f.element(data, cx.u32(index));
    f.load(word)
}

fn put(cx: &Context, f: &mut Body<'_, '_>, data: Place, index: u32, value: impl Into<Value>) {
    let (word, value) = (f.element(data, cx.u32(index)), f.cast(value, cx.u32_type()));
    f.store(word, value);
}

#[test]
fn operators_and_casts_mean_what_they_do_in_c() -> Result<()> {
    let cx = &Context::new();
    let (signed, float) = (cx.int_type(32, true), cx.float_type(32));
    let module = shader(cx, 3, |f, data| {
        let [left, right] = [0, 1].map(|index| get(cx, f, data, index));
        let [signed_left, signed_right] = [left, right].map(|it| f.cast(it, signed));
        let mut results = Vec::new();
        for operator in [Operator::Div, Operator::Rem, Operator::Shr, Operator::Lt] {
            results.extend([f.binary(operator, left, right), f.binary(operator, signed_left, signed_right)]);
        }
        let byte = f.cast(left, cx.int_type(8, false));
        results.extend([f.cast(byte, signed), f.cast(left, cx.int_type(8, true)), f.not(left)]);
        let real = f.cast(signed_left, float);
        let (positive, truth) = (f.negate(real), f.cast(real, cx.bool_type()));
        let one = f.cast(truth, float);
        results.extend([positive, one, f.glsl(GlslStd450Op::FMax, float, &[real, one])]);
        (0..).zip(results).for_each(|(index, result)| put(cx, f, data, index, result));
    })?;
    let (left, signed_left) = (7u32.wrapping_neg(), |number: i32| number as u32);
    let before = [&[left, 2][..], &[0; 12]].concat();
    let expected = [
        left / 2,
        signed_left(-3),
        1,
        signed_left(-1),
        left >> 2,
        signed_left(-2),
        0,
        1,
        249,
        left,
        6,
        7,
        1,
        1,
    ];
    assert_eq!(words_after(cx, &module, &before)?, expected);
    Ok(())
}

/// Adds up the odd words before the first zero; a 9 ends the shader and a 5 counts twice.
fn structured(cx: &Context, minor: u8) -> Result<Module> {
    shader(cx, minor, |f, data| {
        let (pair, zero) = (cx.vector(cx.u32_type(), 2), Value::from(cx.u32(0)));
        let state = f.local("state", pair);
        f.store(state, cx.null(pair));
        let [index, sum] = [0, 1].map(|lane| f.element(state, cx.u32(lane)));
        let add = |f: &mut Body<'_, '_>, place, amount: Value| {
            let old = f.load(place);
            let new = f.binary(Operator::Add, old, amount);
            f.store(place, new);
        };
        f.repeat(|f| {
            let position = f.load(index);
            let word = f.element(data, position);
            let word = f.load(word);
            add(f, index, cx.u32(1).into());
            f.switch(word, &[0, 9, 5], |f, case| match case {
                Some(0) => f.break_loop(),
                Some(1) => f.ret(None),
                Some(_) => add(f, sum, word),
                None => {}
            });
            let low_bit = f.binary(Operator::And, word, cx.u32(1));
            let is_even = f.binary(Operator::Eq, low_bit, zero);
            f.if_then(is_even, Body::continue_loop);
            add(f, sum, word);
        });
        let (whole, total) = (f.load(state), f.load(sum));
        let is_some = f.cast(total, cx.bool_type());
        let chosen = f.select(is_some, whole, cx.composite(pair, [cx.u32(77); 2]));
        let total = f.extract(chosen, 1);
        put(cx, f, data, 0, total);
    })
}

#[test]
fn structured_flow_is_structured_and_runs() -> Result<()> {
    let cx = &Context::new();
    for minor in [0, 6] {
        let module = structured(cx, minor)?;
        verify(cx, &module, Promises::STRUCTURED | Promises::TYPED)?;
        for (before, first) in [([3, 4, 5, 0], 13), ([3, 9, 5, 0], 3), ([2, 0, 1, 1], 77)] {
            assert_eq!(words_after(cx, &module, &before)?[0], first);
        }
    }
    Ok(())
}

#[test]
fn free_flow_takes_two_edges_to_one_block_and_is_legalized() -> Result<()> {
    let cx = &Context::new();
    let mut module = shader(cx, 3, |f, data| {
        let ((exit, result), (head, state)) = (f.block(&[cx.u32_type()]), f.block(&[cx.u32_type()]));
        let (last, _) = f.block(&[]);
        let start = get(cx, f, data, 0);
        f.jump(head, &[start]);
        f.switch_to(head);
        let doubled = f.binary(Operator::Add, state[0], state[0]);
        let is_small = f.binary(Operator::Lt, doubled, cx.u32(100));
        f.branch(is_small, (head, &[doubled]), (last, &[]));
        f.switch_to(last);
        let is_round = f.binary(Operator::Eq, doubled, cx.u32(128));
        f.branch(is_round, (exit, &[cx.u32(1).into()]), (exit, &[doubled]));
        f.switch_to(exit);
        put(cx, f, data, 0, result[0]);
    })?;
    spirel::legalize(cx, &mut module, &Target::default())?;
    verify(cx, &module, Promises::STRUCTURED | Promises::TYPED)?;
    assert_eq!([words_after(cx, &module, &[3])?, words_after(cx, &module, &[4])?], [[192], [1]]);
    Ok(())
}

#[test]
fn raw_memory_is_bytes() -> Result<()> {
    let cx = &Context::new();
    let mut module = shader(cx, 3, |f, data| {
        let local = f.local("pair", cx.vector(cx.u32_type(), 2));
        let (words, pair) = (f.address(data), f.address(local));
        f.copy_bytes(pair, words, cx.u32(8));
        let index = get(cx, f, data, 2);
        let (byte, last) = (f.index(pair, index, 1), f.offset(words, 8));
        let byte = f.read(cx.int_type(8, false), byte);
        let byte = f.cast(byte, cx.u32_type());
        f.write(last, byte);
    })?;
    let before = [0x0403_0201, 0x0807_0605, 5];
    assert_eq!(words_after(cx, &module, &before)?[2], 6);
    spirel::legalize(cx, &mut module, &Target::default())?;
    verify(cx, &module, Promises::STRUCTURED | Promises::TYPED)?;
    assert_eq!(words_after(cx, &module, &before)?[2], 6);
    Ok(())
}

#[test]
fn the_forms_of_a_record_are_distinct_and_share_its_names() -> Result<()> {
    let cx = &Context::new();
    let mut program = Program::new(cx, Version(1, 5), &Target::default());
    let members = [Member::new("on", cx.bool_type()), Member::new("color", cx.vector(cx.float_type(32), 3))];
    let (light, other) = (program.record("Light", &members), program.record("Other", &members));
    let (laid_out, block) =
        (program.laid_out(light, LayoutRules::Std140), program.block(light, LayoutRules::Std140));
    assert!(light != other && laid_out != program.laid_out(other, LayoutRules::Std140));
    assert_eq!(
        [light, laid_out, block].map(|ty| cx.has_attr(cx[ty].attrs, Decoration::Block)),
        [false, false, true]
    );
    assert_eq!((cx[light].attrs, cx.part(laid_out, 0)), (Attrs::NONE, Some(cx.u32_type())));
    assert_eq!(program.pointer(StorageClass::Uniform, light), cx.pointer(StorageClass::Uniform, laid_out));
    let module = program.finish()?;
    assert_eq!([light, laid_out, block].map(|ty| module.name_of(ty)), [Some(cx.str("Light")); 3]);
    Ok(())
}

#[test]
fn converting_a_large_array_takes_little_code() -> Result<()> {
    let cx = &Context::new();
    let module = shader(cx, 0, |f, _| {
        let grid =
            (0..2).fold(cx.bool_type(), |element, _| cx.array(element, Some(cx.u32(1000)), Attrs::NONE));
        let from = f.program.buffer("", Buffer::Uniform { set: 0, binding: 1 }, grid, LayoutRules::Std140);
        f.load(from);
    })?;
    assert!(spv::lift(cx, &module)?.len() < 1000);
    Ok(())
}

fn image(cx: &Context, dim: u32, sampled: u32) -> Type {
    let numbers = [dim, 0, 0, 0, sampled, 0].map(Operand::Literal);
    cx.intern_type(Op::TypeImage, &[&[cx.float_type(32).into()], &numbers[..]].concat(), Attrs::NONE, 0)
}

/// A fragment shader that needs many capabilities.
fn demanding(cx: &Context, minor: u8) -> Result<Module> {
    let mut program = Program::new(cx, Version(1, minor), &Target::default());
    let (word, float, half) = (cx.u32_type(), cx.float_type(32), cx.float_type(16));
    let texels = program.handle("texels", 0, 1, image(cx, 0, 2));
    let scale = program.buffer("scale", Buffer::PushConstant, half, LayoutRules::Std430);
    let total = program.buffer("total", DATA, cx.int_type(64, false), LayoutRules::Std430);
    let (index, color) = (program.input("index", 0, word), program.output("color", 0, float));
    let view = program.built_in(StorageClass::Input, BuiltIn::ViewIndex, word);
    let main = program.function("main", cx.void_type(), &[], |f, _| {
        let [texels, scale, index, view] = [texels, scale, index, view].map(|place| f.load(place));
        let texel = f.op(Op::ImageRead, cx.vector(float, 4), &[texels, index]);
        let (red, scale) = (f.extract(texel, 0), f.cast(scale, float));
        let slope = f.op(Op::DPdxFine, float, &[red]);
        let value = f.glsl(GlslStd450Op::Pow, float, &[slope, scale]);
        f.store(color, value);
        let (pointer, amount) = (f.pointer(total), f.cast(view, total.ty()));
        f.op(Op::AtomicIAdd, total.ty(), &[pointer, cx.u32(1).into(), cx.u32(0).into(), amount]);
        f.end(Op::TerminateInvocation);
    });
    program.entry_point(ExecutionModel::Fragment, "main", main);
    Ok(program.finish()?)
}

#[test]
fn capabilities_extensions_and_interfaces_follow_from_use() -> Result<()> {
    use Capability as C;
    let cx = &Context::new();
    let (old, mut new) = (demanding(cx, 0)?, demanding(cx, 6)?);
    new.capabilities.sort();
    let expected = [
        C::Shader,
        C::Float16,
        C::Int64,
        C::Int64Atomics,
        C::Image1D,
        C::DerivativeControl,
        C::StorageImageReadWithoutFormat,
        C::StoragePushConstant16,
        C::MultiView,
    ];
    assert_eq!(
        new.capabilities.iter().copied().filter(|&it| it != C::Sampled1D).collect::<Vec<_>>(),
        expected
    );
    let extensions: Vec<_> = old.extensions.iter().map(|&name| cx.text(name)).collect();
    assert_eq!(
        extensions,
        [
            "SPV_KHR_16bit_storage",
            "SPV_KHR_multiview",
            "SPV_KHR_storage_buffer_storage_class",
            "SPV_KHR_terminate_invocation"
        ]
    );
    assert_eq!(
        (new.extensions.len(), old.entry_points[0].interface.len(), new.entry_points[0].interface.len()),
        (0, 3, 6)
    );
    Ok(())
}

#[test]
#[ignore = "needs spirv-val"]
fn what_the_builder_emits_is_valid() -> Result<()> {
    let cx = &Context::new();
    for (minor, flags) in
        [(0, "--target-env vulkan1.0"), (3, "--target-env vulkan1.1"), (6, "--target-env vulkan1.3")]
    {
        validate(&spv::lift(cx, &demanding(cx, minor)?)?, flags)?;
        validate(&spv::lift(cx, &structured(cx, minor)?)?, flags)?;
    }
    let library = shader(cx, 3, |f, data| {
        let square = f.program.declare("square", cx.u32_type(), &[cx.u32_type()]);
        f.program.link(square, "square", LinkageType::Import);
        let side = f.program.spec_constant("side", 0, cx.u32(3));
        let area = f.call(square, &[side.into()]);
        put(cx, f, data, 0, area);
    })?;
    validate(&spv::lift(cx, &library)?, "--target-env spv1.3")
}

#[test]
fn misuse_is_reported() {
    type Misuse<'a> = &'a dyn Fn(&mut Body<'_, '_>, Place);
    let cx = &Context::new();
    let (word, one, real) = (cx.u32_type(), Value::from(cx.u32(1)), cx.scalar(cx.float_type(32), 0));
    let tight = cx.array(word, Some(cx.u32(2)), Attrs::NONE);
    let entry = |f: &mut Body<'_, '_>, size| {
        let other = f.program.function("other", cx.void_type(), &[], |_, _| {});
        f.program.compute_entry("other", other, size);
        other
    };
    let cases: [(Misuse<'_>, &str); _] = [
        (&|f, _| _ = entry(f, [0, 1, 1]), "needs a workgroup size of at least 1"),
        (
            &|f, _| {
                let other = entry(f, [1; 3]);
                f.call(other, &[]);
            },
            "an entry point cannot be called",
        ),
        (
            &|f, _| {
                let color = f.program.output("color", 0, word);
                f.store(color, one);
            },
            "a compute shader has no outputs",
        ),
        (
            &|f, _| _ = f.program.built_in(StorageClass::Input, BuiltIn::WorkgroupId, word),
            "WorkgroupId is a `u32x3`, not a `u32`",
        ),
        (
            &|f, _| {
                let pair = cx.struct_type([word; 2], Attrs::NONE);
                let pair = f.program.buffer("", Buffer::PushConstant, pair, LayoutRules::Std430);
                let first = f.field(pair, 0);
                f.program.decorate(first, Attr::flag(Decoration::NonWritable));
            },
            "only a whole module-scope variable",
        ),
        (&|f, data| f.program.decorate(data, Attr::number(Decoration::Binding, 7)), "has another Binding"),
        (&|f, _| _ = f.local("", cx.array(word, Some(cx.u32(0)), Attrs::NONE)), "a length of 0"),
        (&|f, _| f.switch(one, &[u64::MAX, 1 << 32], |_, _| {}), "case 4294967296 does not fit in 32 bits"),
        (&|f, _| _ = f.glsl(GlslStd450Op::Sin, word, &[one]), "Sin does not make a `u32` from a `u32`"),
        (&|f, _| _ = f.glsl(GlslStd450Op::UMin, word, &[one, real.into()]), "a `u32` from a `f32`"),
        (
            &|f, _| {
                for _ in 0..2 {
                    let push = f.program.buffer("", Buffer::PushConstant, word, LayoutRules::Std430);
                    f.load(push);
                }
            },
            "only one buffer of push constants",
        ),
        (
            &|f, _| {
                let (pair, other) = (f.program.input("pair", 0, tight), f.program.input("other", 1, word));
                let vertex =
                    f.program.function("", cx.void_type(), &[], |f, _| _ = (f.load(pair), f.load(other)));
                f.program.entry_point(ExecutionModel::Vertex, "main", vertex);
            },
            "two Input variables take location 1",
        ),
        (&|f, data| _ = f.field(data, 0), "a `u32[]` has no member 0"),
        (&|f, data| _ = f.load(data), "a runtime array cannot be loaded whole"),
        (&|f, _| _ = f.binary(Operator::Add, one, real), "the right operand must be a `u32`, not a `f32`"),
        (&|f, _| _ = f.binary(Operator::Xor, real, real), "Xor does not apply to a `f32`"),
        (&|f, _| _ = f.glsl(GlslStd450Op::UMin, word, &[one]), "UMin takes 2 arguments, not 1"),
        (&|f, _| _ = f.convert(one, tight), "a `u32` is no form of a `u32[2]`"),
        (&|f, _| _ = f.construct(tight, &[one]), "1 parts do not make"),
        (&|f, _| _ = f.op(Op::ImageQuerySize, word, &[]), "the operands of OpImageQuerySize are not those"),
        (&|f, _| f.if_then(one, |_| {}), "a condition must be a `bool`, not a `u32`"),
        (&|f, _| f.break_loop(), "there is no loop to break"),
        (&|f, _| _ = (f.ret(None), f.not(one)), "code follows the end of its block"),
        (&|f, _| _ = f.program.function("f", word, &[], |_, _| {}), "without a return or a jump"),
        (&|f, _| _ = f.program.declare("f", word, &[]), "neither defined nor imported"),
        (
            &|f, _| _ = f.program.buffer("again", DATA, word, LayoutRules::Std430),
            "set 0, binding 0 is declared twice",
        ),
        (
            &|f, _| {
                _ = f.program.buffer("it", Buffer::Uniform { set: 1, binding: 0 }, tight, LayoutRules::Std430)
            },
            "the feature uniformBufferStandardLayout would allow it",
        ),
        (
            &|f, _| {
                let push = f.program.buffer("push", Buffer::PushConstant, word, LayoutRules::Std430);
                f.at("main.toy", 7, 1);
                f.store(push, one);
            },
            "main.toy:7: PushConstant memory is read-only",
        ),
    ];
    for (misuse, expected) in cases {
        let message = shader(cx, 3, misuse).map(drop).expect_err(expected).to_string();
        assert!(message.contains(expected), "{message}");
    }
}
