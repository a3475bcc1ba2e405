/* Every exported function is a jump through its own `struct slot` (see bind.c), whose address stays in a scratch
 * register. The arguments and the return address pass through untouched, so one trampoline fits every signature. */

#if defined(__x86_64__)

.macro jump_through slot
    endbr64
    lea \slot(%rip), %r11
    jmp *(%r11)
.endm

    .text
first_call:
    .cfi_startproc
    sub $184, %rsp
    .cfi_adjust_cfa_offset 184
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16 * \n(%rsp)
    .endr
    mov %rdi, 128(%rsp)
    mov %rsi, 136(%rsp)
    mov %rdx, 144(%rsp)
    mov %rcx, 152(%rsp)
    mov %r8, 160(%rsp)
    mov %r9, 168(%rsp)
    mov %r11, 176(%rsp)
    mov %r11, %rdi
    call ptxemu_bind
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \n(%rsp), %xmm\n
    .endr
    mov 128(%rsp), %rdi
    mov 136(%rsp), %rsi
    mov 144(%rsp), %rdx
    mov 152(%rsp), %rcx
    mov 160(%rsp), %r8
    mov 168(%rsp), %r9
    mov 176(%rsp), %r11
    add $184, %rsp
    .cfi_adjust_cfa_offset -184
    jmp *(%r11)
    .cfi_endproc

ptxemu_lacking:
    mov %r11, %rdi
    jmp ptxemu_refuse

#elif defined(__aarch64__)

.macro jump_through slot
    hint 34 /* bti c */
    adrp x16, \slot
    add x16, x16, :lo12:\slot
    ldr x17, [x16]
    br x17
.endm

    .text
    .p2align 2
first_call:
    .cfi_startproc
    stp x29, x30, [sp, -224]!
    .cfi_def_cfa_offset 224
    .cfi_offset 29, -224
    .cfi_offset 30, -216
    mov x29, sp
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    stp x8, x16, [sp, 80]
    stp q0, q1, [sp, 96]
    stp q2, q3, [sp, 128]
    stp q4, q5, [sp, 160]
    stp q6, q7, [sp, 192]
    mov x0, x16
    bl ptxemu_bind
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldp x8, x16, [sp, 80]
    ldp q0, q1, [sp, 96]
    ldp q2, q3, [sp, 128]
    ldp q4, q5, [sp, 160]
    ldp q6, q7, [sp, 192]
    ldp x29, x30, [sp], 224
    .cfi_restore 29
    .cfi_restore 30
    .cfi_def_cfa_offset 0
    ldr x17, [x16]
    br x17
    .cfi_endproc

ptxemu_lacking:
    mov x0, x16
    b ptxemu_refuse

#endif

    .globl ptxemu_lacking
    .hidden ptxemu_lacking

.macro function name
    .section .rodata
.Lname_\name:
    .asciz "\name"

    .data
    .p2align 3
.Lslot_\name:
    .quad first_call, .Lname_\name

    .text
    .p2align 4
    .globl \name
#ifdef STATIC
    .hidden \name
#endif
    .type \name, %function
\name:
    jump_through .Lslot_\name
    .size \name, . - \name
.endm

#include "symbols.inc"

    .section .note.GNU-stack, "", %progbits
