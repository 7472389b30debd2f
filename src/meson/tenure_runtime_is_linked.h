/* Meson's dependency puts this on the include path. A flag would be copied into a project's own pkg-config file. */
#pragma once

#define TENURE_DETAIL_RUNTIME_LINKED 1
