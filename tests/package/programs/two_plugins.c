/* Calls two shared libraries, each made of short_names.c and its own copy of the static gpuscope. */
int core_plugin(void);
int opencl_plugin(void);

int main(void)
{
    return core_plugin() || opencl_plugin() || core_plugin();
}
