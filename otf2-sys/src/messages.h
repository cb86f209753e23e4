#include <otf2/otf2.h>

typedef void (*otf2_sys_message_handler)(OTF2_ErrorCode code, const char *message);

/* Sends the library's messages, formatted, to `handler` instead of standard error. */
void otf2_sys_on_message(otf2_sys_message_handler handler);
