/* OTF2 hands its messages over as a va_list, which stable Rust cannot take portably. */
#include "messages.h"

#include <stdio.h>

static otf2_sys_message_handler current_handler;

static OTF2_ErrorCode forward(void *data, const char *file, uint64_t line, const char *function,
                              OTF2_ErrorCode code, const char *format, va_list arguments) {
    (void)data, (void)file, (void)line, (void)function;
    char message[4608] = ""; /* room for a path of PATH_MAX */
    if (format) vsnprintf(message, sizeof message, format, arguments);
    current_handler(code, message);
    return code;
}

void otf2_sys_on_message(otf2_sys_message_handler handler) {
    current_handler = handler;
    OTF2_Error_RegisterCallback(forward, NULL);
}
