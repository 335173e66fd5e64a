#include "autodiff/joint.h"

#include <stdlib.h>

#include "autodiff/rules.h"

const gradient_rule joint_rule = {.reads = {READS_OPERANDS, READS_OPERANDS, READS_OPERANDS}};

/* A rule of the program's sees the outputs. A checkpoint computes them again. */
static const gradient_rule kept_output_rule = {.reads = {READS_RESULT}, .is_output = true};
static const gradient_rule dropped_output_rule = {.is_output = true};

/* ---- Calling the program ---- */

jw_array *recall_all(size_t n, const jw_array *live, scope_slot *owner)
{
    jw_array *copies = calloc(n + 1, sizeof *copies);
    if (!copies)
        fail_no_memory();
    for (size_t i = 0; copies && i < n; i++) {
        if (is_error_value(copies[i] = recall(remember(live[i])))) {
            free(copies);
            return NULL;
        }
        handle_move(handle_find(copies[i]), owner);
    }
    return copies;
}

static jw_status run_errand(void *context)
{
    const errand *self = context;
    const joint_operation *joint = &self->joint;
    return joint->rule ? joint->rule(self->inputs, self->outputs, self->cotangents, self->results,
                                     joint->context)
                       : joint->checkpoint(self->inputs, self->results, joint->context);
}

static const char *role_of(const errand *self)
{
    return self->joint.rule ? "gradient rule" : "function";
}

/* A rule may leave an input without a share. */
static jw_status take_results(const errand *self)
{
    for (size_t i = 0; i < self->result_count; i++) {
        jw_array *result = &self->results[i];
        if (!result->id && self->joint.rule)
            continue;
        if (!result->id)
            return fail(JW_ERR_HANDLE, "the function did not set output %zu", i);
        TRY(check_results(1, result));
        *result = recall(remember(*result));
        TRY(check_results(1, result));
    }
    return JW_OK;
}

/* The function gets handles of its own to the inputs, so it may set or release them. */
static jw_status call_in_scope(errand work, scope_slot *scope)
{
    jw_array *lent = recall_all(work.joint.inputs, work.inputs, scope);
    if (!lent)
        return JW_ERR_MEMORY;
    work.inputs = lent;
    for (size_t i = 0; i < work.result_count; i++)
        work.results[i] = JW_NONE;
    jw_status status = call_out(run_errand, &work);
    free(lent);
    return status == JW_OK ? JW_OK
                           : fail((unsigned)status <= LAST_STATUS ? status : JW_ERR_ARG,
                                  "the %s returned status %d", role_of(&work), (int)status);
}

jw_status call_program(errand work, recording_choice recording)
{
    scope_slot *scope = begin_scope(recording);
    if (!scope)
        return JW_ERR_MEMORY;
    jw_scope name = (jw_scope){scope->id};
    jw_status status = call_in_scope(work, scope);
    if (scope->id != name.id)
        return fail(JW_ERR_HANDLE, "the %s ended a scope that it did not begin", role_of(&work));
    status = status == JW_OK ? take_results(&work) : status;
    TRY(end_scope(name, JW_NONE));
    return status;
}

/* ---- Recording ---- */

bool add_operands(size_t n, const jw_array *arrays)
{
    for (size_t i = 0; i < n; i++)
        if (!history_add_operand(&caller.history, handle_value(arrays[i]),
                                 handle_find(arrays[i])->origin))
            return false;
    return true;
}

static jw_array record_output(joint_operation joint, remembered whole, node *value)
{
    size_t first = caller.history.operands.count;
    if (!history_add_operand(&caller.history, whole.value, whole.origin))
        return failure();
    u64 origin = history_add(&caller.history, joint.rule ? &kept_output_rule : &dropped_output_rule,
                             (derivation){0}, value, first);
    if (!origin)
        return failure();
    bool can_vary = is_inexact(value->dtype) && !value->weak;
    return can_vary ? recall((remembered){value, origin}) : handle_for(value);
}

jw_status leave_unrecorded(size_t n, jw_array *outputs)
{
    for (size_t i = 0; i < n; i++)
        outputs[i] = jw_copy(outputs[i]);
    return JW_OK;
}

jw_status record_joint(joint_operation joint, size_t first, jw_array *outputs)
{
    history *past = &caller.history;
    derivation how = {.parameter = (i64)past->joints.count};
    remembered whole = {constant(JW_F32, (extents){0}, 0, CPU_DEVICE)};
    if (!whole.value || !PUSH(past->joints, joint)) {
        past->operands.count = first;
        return JW_ERR_MEMORY;
    }
    if (!(whole.origin = history_add(past, &joint_rule, how, whole.value, first)))
        return JW_ERR_MEMORY;
    for (size_t i = 0; i < joint.outputs; i++)
        if (is_error_value(outputs[i] = record_output(joint, whole, handle_value(outputs[i]))))
            return JW_ERR_MEMORY;
    return JW_OK;
}

jw_status check_lists(size_t n_inputs, const jw_array *inputs, size_t n_outputs,
                      const jw_array *outputs, bool has_function)
{
    if (!has_function)
        return fail(JW_ERR_ARG, "the function is NULL");
    if (n_inputs > INT32_MAX || n_outputs > INT32_MAX)
        return fail(JW_ERR_LIMIT, "takes fewer than 2^31 inputs and outputs");
    TRY(check_arrays(n_inputs, inputs));
    return check_room(n_outputs, outputs);
}

static jw_status attach_rule(joint_operation joint, const jw_array *inputs, jw_array *outputs)
{
    size_t first = caller.history.operands.count;
    TRY(check_results(joint.outputs, outputs));
    for (u32 i = 0; i < joint.outputs; i++)
        if (handle_value(outputs[i])->weak)
            return fail(JW_ERR_DTYPE, "output %u is a weak scalar, which has no gradient; cast it",
                        i);
    if (!caller.is_recording)
        return leave_unrecorded(joint.outputs, outputs);
    if (add_operands(joint.inputs, inputs))
        return record_joint(joint, first, outputs);
    caller.history.operands.count = first;
    return JW_ERR_MEMORY;
}

jw_status jw_custom_gradient(jw_gradient_rule *rule, void *context, size_t n_inputs,
                             const jw_array *inputs, size_t n_outputs, jw_array *outputs)
{
    enter(__func__);
    joint_operation joint = {rule, NULL, context, (u32)n_inputs, (u32)n_outputs};
    jw_status status = check_lists(n_inputs, inputs, n_outputs, outputs, rule);
    status = status == JW_OK ? attach_rule(joint, inputs, outputs) : status;
    return leave_status(deliver_all(status, n_outputs, outputs));
}

/* ---- Pulling back ---- */

static jw_status check_share(const joint_pass *self, u32 which)
{
    const node *share = handle_value(self->shares[which]), *x = handle_value(self->operands[which]);
    if (share->weak || !is_inexact(share->dtype))
        return fail(JW_ERR_DTYPE, "the gradient rule must give an array of floats for input %u",
                    which);
    if (!same_extents(shape_of(share), shape_of(x)))
        return fail(JW_ERR_SHAPE, "the gradient rule gave shape %s for input %u, of shape %s",
                    name_shape(shape_of(share)).text, which, name_shape(shape_of(x)).text);
    return check_same_device(share, x);
}

/* The rule sees each cotangent as an array like its output. `given` has room for them. */
static jw_status follow_rule(const joint_pass *self, jw_array *given)
{
    for (u32 i = 0; i < self->joint.outputs; i++) {
        u32 entry = self->entry + 1 + i;
        jw_array y = self->outputs[i] = recall((remembered){
            caller.history.entries.at[entry].result, history_origin(&caller.history, entry)});
        given[i] = self->cotangents[i].id ? jw_cast(self->cotangents[i], jw_dtype_of(y))
                                          : jw_zeros_like(y);
    }
    TRY(check_results(self->joint.outputs, given));
    TRY(call_program((errand){self->joint, self->operands, self->outputs, given, self->shares,
                              self->joint.inputs},
                     RECORDING_AS_BEFORE));
    for (u32 i = 0; i < self->joint.inputs; i++)
        if (self->shares[i].id && self->wanted[i])
            TRY(check_share(self, i));
    return JW_OK;
}

jw_status pull_back_jointly(u32 entry, const jw_array *cotangents, const bool *wanted,
                            jw_array *shares)
{
    history_entry made = caller.history.entries.at[entry];
    joint_operation joint = caller.history.joints.at[made.how.parameter];
    jw_array *room = calloc(made.operand_count + 2 * (size_t)joint.outputs, sizeof *room);
    if (!room)
        return fail_no_memory();
    joint_pass self = {
        joint,  entry, made.operand_count, room, room + made.operand_count, cotangents,
        wanted, shares};
    operation recalled;
    jw_status status = recall_operation(entry, self.operands, &recalled);
    if (status == JW_OK)
        status = joint.rule ? follow_rule(&self, self.outputs + joint.outputs)
                            : run_checkpoint_again(&self);
    free(room);
    return status;
}
